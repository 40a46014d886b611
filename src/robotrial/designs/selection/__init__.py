"""Which of several policies is the best, in few trials: `analysis: {goal: best}`."""
