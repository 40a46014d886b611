host: slider
policies:
  direct: {preset: slider_json, url: "127.0.0.1:9000"}
  wary: {builtin: approach, options: {back_steps: 1}}
scenes: 12
analysis: {measures: [travel]}
