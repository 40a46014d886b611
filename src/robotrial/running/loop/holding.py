from robotrial.designs.command_hold.repeating import check_repeatable
from robotrial.measures.retention.stillness import check_retainable

__all__ = ["check_repeatable", "check_retainable"]
