"""The outcome that decides a study, where that is not success."""
