"""An ordinary trial is the arm that holds no command."""

from robotrial.analysis.part import AnalysisPart
from robotrial.designs.command_hold.keys import Hold


class HoldAnalysis(AnalysisPart):
    plain_level = Hold().label
