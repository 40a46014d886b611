# π0 on LIBERO.
extends: pi05_libero
stock: {rows: 50}
