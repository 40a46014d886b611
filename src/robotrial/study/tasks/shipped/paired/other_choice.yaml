# It has no object in common with `choice`, so each gives the other its shuffled requests.
objects:
  plate: {x_m: [0.50, 0.56], y_m: [-0.01, 0.01]}
  banana: {x_m: [0.42, 0.54], y_m: [0.22, 0.27], yaw_deg: [-45, 45]}
  bread: {x_m: [0.42, 0.54], y_m: [-0.27, -0.22], yaw_deg: [-45, 45]}
alternate: [banana, bread]
family: onto the plate
max_steps: 300
a:
  request: put the banana on the plate
  goal: {on: [banana, plate]}
b:
  request: put the bread on the plate
  goal: {on: [bread, plate]}
