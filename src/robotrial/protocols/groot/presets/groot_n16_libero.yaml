# GR00T N1.6 on LIBERO.
extends: groot_n17_libero
stock: {rows: 16, version: n16, flat: true}
