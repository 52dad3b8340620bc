# docs/parameters.md explains each value. `data/unset` stands for "no path".
seed: 0

corpus:
  name: emodb  # emodb, ravdess, nemo, iemocap, casia, synthetic, custom
  path: data/unset
  labels: data/unset
  pattern: ''
  columns: {}
  ratings: []
  attributes: []
  tier: ''
  speakers: data/unset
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

systems:
  baseline: true
  fusion: true
  scbamm: true
  best: true

features:
  groups: [is10, mfcc, egemaps, whisper]  # also encoder, vggish, soundnet
  is10: {}
  mfcc: {}
  egemaps: {}
  whisper:
    model: openai/whisper-small
    precision: auto  # auto, float32, bfloat16, int8
  encoder:
    model: facebook/w2v-bert-2.0
    precision: auto  # auto, float32, bfloat16
  vggish:
    model: https://tfhub.dev/google/vggish/1
  soundnet:
    weights: data/unset
    layer: conv7  # conv7, pool5

model:
  dropout: 0.1

baseline:
  c: [10, 100, 1]

branches:
  enabled: true
  width: 128
  hidden:
    is10: [256]
    mfcc: [192]

pretrain:
  kind: dae  # dae, ae, shla, none
  corruption: 0.2
  test_weight: 1.0
  decoder_l1: 0.000001
  encoder_l2: 0.00001
  unlabelled: data/unset
  optimizer: adamw  # adamw, sgd, rmsprop
  epochs: 10
  batch_size: 64
  learning_rate: 0.0005

finetune:
  optimizer: adamw
  epochs: 20
  batch_size: 64
  learning_rate: 0.001

fusion:
  layers: [256, 256, 1024]
  optimizer: adamw
  epochs: 10
  batch_size: 64
  learning_rate: 0.0005

svm:
  classifier: svm  # svm, knn, logistic, forest
  kernels: [linear, rbf, poly]
  c: [1, 10, 0.1, 0.01, 0.001]
  gamma: [0.5, 2, 8, 0.03, 0.001]

scbamm:
  variant: scbamm  # scbamm, scbam, cbam
  input: frames  # frames, whisper, encoder, mfcc_stats
  profile: quick  # quick, paper
  quick:
    width: 128
    lstm_units: 48
    step_ms: 40
    normalization: fold  # fold, utterance
    optimizer: rmsprop
    epochs: 20
    batch_size: 32
    learning_rate: 0.002
    decay: true
    label_smoothing: 0.1
    calibrate: true
  paper:
    width: 512
    lstm_units: 128
    step_ms: 10
    normalization: utterance
    optimizer: rmsprop
    epochs: 100
    batch_size: 32
    learning_rate: 0.001
    decay: false
    label_smoothing: 0.0
    calibrate: false

best:
  groups: [whisper_inner]
  copies: 2
  adapt: false  # true reads unlabelled test audio
  start_from: none  # none, ready, or a bundle's folder

export:
  system: best  # best, baseline, fusion, scbamm
