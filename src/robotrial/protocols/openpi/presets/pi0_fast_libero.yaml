# π0-FAST on LIBERO.
extends: pi05_libero
