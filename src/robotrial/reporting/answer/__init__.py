"""The top of a report: a few sentences and a scoreboard, however many policies there are."""
