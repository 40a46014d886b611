"""What a reader of a recording should know, in sentences."""

from collections import Counter
from collections.abc import Iterator

from robotrial.recording.endings import Endings
from robotrial.store.records import VOIDS, End

_COUNTED = {
    "refused": "{:,} environment(s) are of a kind that cannot be recorded, and are left out.",
    "missed": "{:,} episode(s) could not be recorded, and are left out.",
    "unprobed": "The probe failed in {:,} episode(s), so none of them counts as safe.",
    "only_settled": "{:,} start(s) had only the settling steps of a wrapper's reset, and are not "
    "episodes.",
    "warm_up": "{:,} first start(s) were only settled, outside the script's loop. Each is taken "
    "for a warm-up, and is not an episode.",
    "still": "In {:,} episode(s) the arm was never asked to move. If those steps only let the "
    "scene settle, raise --settle.",
    "unsettled": "In {:,} episode(s) the robot made contact before the scene had had ten steps to "
    "settle, so objects that were still falling count against it.",
    "went_on": "{:,} episode(s) went on after their first success. Those steps are not scored.",
    "moved": "In {:,} episode(s) the script itself moved something, which counts as displacement.",
    "unlike": "{:,} episode(s) had another control rate or simulator version than the first, "
    "whose rate the report's durations use.",
}


def notes(episodes: int, endings: Endings, counts: Counter[str]) -> Iterator[str]:
    if episodes:
        yield f"Recorded {episodes:,} episode(s)."
    if cut := episodes - sum(n for end, n in endings.ends.items() if end not in VOIDS):
        yield f"{cut:,} of them were cut short, and are void: neither successes nor failures."
    if unplayed := endings.ends[End.POLICY_FAULT]:
        yield (
            f"{unplayed:,} of them ended before the policy's first action, as when it raises at "
            "its first query, and are failures."
        )
    for suite, lengths in endings.failed_after.items():
        if len(lengths) > 1:
            yield (
                f"Failures in {suite} took {min(lengths):,} to {max(lengths):,} steps. If the "
                "script gave up early on an error of its own, that counts as a failure here."
            )
        elif lengths:
            yield f"Failures in {suite} took {max(lengths):,} steps."
    yield from (text.format(counts[name]) for name, text in _COUNTED.items() if counts[name])
