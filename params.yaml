# docs/parameters.md explains each value. `data/unset` stands for "no path".
seed: 0

corpus:
  name: emodb  # emodb, ravdess, iemocap, casia, synthetic, custom
  path: data/unset
  labels: data/unset
  pattern: ''
  more: {}
  classes: {}
  skip_bad: false

audio:
  trim: true
  normalize: true

folds:
  scheme: speaker  # speaker, stratified, file, corpus
  count: 10
  file: data/unset
  test: []
