# π0-FAST on DROID.
extends: pi0_droid
