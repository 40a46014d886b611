"""What decides."""

from robotrial.study.keys import AnalysisEntryKeys, Name


class OutcomeEntry(AnalysisEntryKeys):
    outcome: Name = "success"
    """What ranks the policies, leads the report and stops the study: `success`, `progression`,
    `goal_recall`, `reward`, `speed`, or the name of one of `measures`."""
