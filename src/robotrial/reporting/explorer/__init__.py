"""The explorer of trials, and its player for comparing policies on one scene."""
