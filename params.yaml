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
  hidden: {}
  squash: true
  width: 128
  components: 400

pretrain:
  optimizer: adamw  # adamw, sgd, rmsprop, muon
  epochs: 10
  batch_size: 64
  learning_rate: 0.0005
  kind: dae  # dae, ae, shla, none
  corruption: 0.2
  test_weight: 1.0
  decoder_l1: 0.000001
  encoder_l2: 0.00001
  unlabelled: data/unset

finetune:
  optimizer: adamw  # adamw, sgd, rmsprop, muon
  epochs: 20
  batch_size: 64
  learning_rate: 0.003
  noise: 0.7
  weigh_groups: true

fusion:
  optimizer: adamw  # adamw, sgd, rmsprop, muon
  epochs: 10
  batch_size: 64
  learning_rate: 0.0005
  layers: [1024]
  noise: 2.0

svm:
  c: [1, 10, 0.1, 0.01, 0.001]
  classifier: svm  # svm, knn, logistic, forest
  kernels: [linear, rbf, poly]
  gamma: [0.5, 2, 8, 0.03, 0.001]

scbamm:
  variant: scbamm  # scbamm, scbam, cbam
  input: frames  # frames, whisper, encoder, mfcc_stats
  profile: quick  # quick, thorough, paper
  quick:
    optimizer: muon  # adamw, sgd, rmsprop, muon
    epochs: 20
    batch_size: 32
    learning_rate: 0.008
    width: 64
    lstm_units: 32
    step_ms: 80
    normalization: fold  # fold, utterance
    decay: true
    label_smoothing: 0.1
    calibrate: true
    copies: 0
    crop_ms: 1600
    offset: 0.3
    masking: 0.1
  thorough:
    optimizer: muon  # adamw, sgd, rmsprop, muon
    epochs: 80
    batch_size: 32
    learning_rate: 0.008
    width: 80
    lstm_units: 40
    step_ms: 50
    normalization: fold  # fold, utterance
    decay: true
    label_smoothing: 0.1
    calibrate: true
    copies: 2
    crop_ms: 1600
    offset: 0.2
    masking: 0.1
  paper:
    optimizer: rmsprop  # adamw, sgd, rmsprop, muon
    epochs: 100
    batch_size: 32
    learning_rate: 0.001
    width: 512
    lstm_units: 128
    step_ms: 10
    normalization: utterance  # fold, utterance
    decay: false
    label_smoothing: 0.0
    calibrate: false
    copies: 0
    crop_ms: 0
    offset: 0.0
    masking: 0.0

best:
  groups: [whisper_inner]
  copies: 2
  adapt: false  # true reads unlabelled test audio
  start_from: none  # none, ready, or a bundle's folder

export:
  system: best  # best, baseline, fusion, scbamm
