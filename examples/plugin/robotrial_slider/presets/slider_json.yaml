protocol: plain_json
action: host
rows: 1
images: {image: scene}
image_size: [16, 32]
state: {position: position_m, mark: mark_m}
text: instruction
