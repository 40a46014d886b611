# π0.5 on DROID.
extends: pi0_droid
stock: {rows: 15}
