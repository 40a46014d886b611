"""What a plan stores of how wordings are shared among scenes."""

from robotrial.study.keys import DefaultsKeys


class WordingDefaults(DefaultsKeys):
    all_wordings: dict[str, int] = {}
    """For a task with fewer scenes than it needs to give each wording one, how many scenes."""
