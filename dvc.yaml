# A stage depends on its data, and on a fingerprint of its code, which `make deps` adds. A project
# from `ser init` has these same stages, and runs the installed code.
vars:
  - stages: stages

stages:
  installed:
    desc: Check the parameters, and fingerprint each stage's code, libraries and weights.
    cmd: python -m ${stages}.installed
    always_changed: true
    deps: [ser, stages]
    outs: [{data/installed: {persist: true}}]

  check:
    desc: Fail on missing weights before any slow work.
    cmd: python -m ${stages}.check
    deps: [data/installed/check.txt]
    params: [features, best.groups, pretrain.unlabelled, scbamm.input, systems.scbamm, systems.best]

  fetch:
    desc: Find or download the corpus, and list its clips, wherever they lie.
    cmd: python -m ${stages}.fetch
    always_changed: true
    deps: [data/installed/fetch.txt]
    params: [corpus]
    outs: [data/listings/corpus.parquet]

  fetch_more:
    foreach: ${corpus.more}
    do:
      desc: List the clips of each further corpus.
      cmd: python -m ${stages}.fetch_more
      always_changed: true
      deps: [data/installed/fetch_more.txt]
      params: [corpus.more]
      outs: ['data/listings/more-${key}.parquet']

  ingest:
    desc: Decode every clip once, and write the manifest.
    cmd: python -m ${stages}.ingest
    deps: [data/listings, data/installed/ingest.txt]
    params: [corpus, folds.scheme]
    outs: [data/manifest.parquet, data/audio.parquet]

  split:
    desc: Give each clip the fold that tests it.
    cmd: python -m ${stages}.split
    deps: [data/manifest.parquet, '${folds.file}', data/installed/split.txt]
    params: [folds, seed, best.adapt, corpus.columns]
    outs: [data/folds.parquet]

  start:
    desc: The weights that `best` starts from, if any. It stops if their model heard these clips.
    cmd: python -m ${stages}.start
    deps: [data/manifest.parquet, data/audio.parquet, data/installed/start.txt]
    params: [systems.best, best.start_from, best.groups, features]
    outs: [data/start.parquet]

  extract:
    foreach: ${features.groups}
    do:
      desc: One table for each feature group.
      cmd: python -m ${stages}.extract ${item}
      deps: [data/audio.parquet, data/installed/extract.txt, 'data/installed/groups/${item}.txt']
      params: [audio, 'features.${item}']
      outs: ['data/features/${item}.parquet']

  extract_frames:
    desc: The frames that SCBAMM reads.
    cmd: python -m ${stages}.extract_frames
    deps: [data/audio.parquet, data/installed/extract_frames.txt]
    params: [systems.scbamm, scbamm.input, scbamm.profile, scbamm.quick.copies,
      scbamm.thorough.copies, scbamm.paper.copies, features.whisper, features.encoder, audio]
    outs: [data/features/frames.parquet, data/voices]

  extract_copies:
    desc: What `best` reads, from each clip and from degraded copies of it.
    cmd: python -m ${stages}.extract_copies
    deps: [data/audio.parquet, data/installed/extract_copies.txt]
    params: [systems.best, best.groups, best.copies, features, audio, seed]
    outs: [data/copies]

  unlabelled:
    desc: Features of the user's unlabelled audio, for SHLA's exported model.
    cmd: python -m ${stages}.unlabelled
    deps: ['${pretrain.unlabelled}', data/installed/unlabelled.txt]
    params: [pretrain.unlabelled, features, audio]
    outs: [data/unlabelled_features]

  gather:
    desc: Name the tables of the listed groups.
    cmd: python -m ${stages}.gather
    deps: [data/features, data/installed/gather.txt]
    params: [features.groups]
    outs: [data/groups.json]

  baseline:
    desc: A linear SVM on the concatenated groups.
    cmd: python -m ${stages}.train baseline
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/installed/baseline.txt]
    params: [systems.baseline, baseline, seed]
    outs: [data/checkpoints/baseline, data/predictions/baseline.parquet,
      data/predictions/dev/baseline.parquet]

  pretrain:
    desc: An autoencoder for each group.
    cmd: python -m ${stages}.train fusion pretrain
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/unlabelled_features,
      data/installed/pretrain.txt]
    params: [systems.fusion, branches, pretrain, seed]
    outs: [data/checkpoints/pretrain, data/curves/pretrain.csv]

  finetune:
    desc: The branches, trained to classify, and each group's weight.
    cmd: python -m ${stages}.train fusion finetune
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/checkpoints/pretrain,
      data/installed/finetune.txt]
    params: [systems.fusion, finetune, model, seed]
    outs: [data/checkpoints/finetune, data/curves/finetune.csv]

  fusion:
    desc: The fusion network.
    cmd: python -m ${stages}.train fusion fusion
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/checkpoints/finetune,
      data/installed/fusion.txt]
    params: [systems.fusion, fusion, model, seed]
    outs: [data/checkpoints/fusion, data/curves/fusion.csv, data/views/fusion.parquet]

  svm:
    desc: The classifier on the fused representation.
    cmd: python -m ${stages}.train fusion svm
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/checkpoints/pretrain,
      data/checkpoints/finetune, data/checkpoints/fusion, data/installed/svm.txt]
    params: [systems.fusion, svm, finetune, fusion, model, seed]
    outs: [data/checkpoints/svm, data/predictions/fusion.parquet,
      data/predictions/dev/fusion.parquet]

  scbamm:
    desc: Convolution, skip, masked BiLSTM and attention, on frames.
    cmd: python -m ${stages}.train scbamm
    deps: [data/manifest.parquet, data/folds.parquet, data/features/frames.parquet, data/voices,
      data/installed/scbamm.txt]
    params: [systems.scbamm, scbamm, model, seed]
    outs: [data/checkpoints/scbamm, data/curves/scbamm.csv, data/predictions/scbamm.parquet,
      data/predictions/dev/scbamm.parquet, data/views/attention.parquet]

  best:
    desc: The most accurate and most robust system.
    cmd: python -m ${stages}.train best
    deps: [data/manifest.parquet, data/folds.parquet, data/copies, data/start.parquet,
      data/installed/best.txt]
    params: [systems.best, best.adapt]
    outs: [data/checkpoints/best, data/predictions/best.parquet,
      data/predictions/dev/best.parquet]

  evaluate:
    desc: Score the held-out predictions.
    cmd: python -m ${stages}.evaluate
    deps: [data/manifest.parquet, data/folds.parquet, data/predictions, data/curves,
      data/installed/evaluate.txt]
    params: [systems]
    outs:
      - metrics/summary.json: {cache: false}
      - metrics/classes.json: {cache: false}
    metrics:
      - metrics/headline.json: {cache: false}
    plots:
      - metrics/plots/confusion.csv: {cache: false}
      - metrics/plots/curves.csv: {cache: false}
      - metrics/plots/reliability.csv: {cache: false}

  report:
    desc: One self-contained page, and the labels to listen to again.
    cmd: python -m ${stages}.report
    deps: [data/manifest.parquet, data/folds.parquet, data/audio.parquet, data/predictions,
      data/curves, data/views, data/groups.json, data/copies, data/installed/report.txt]
    params: [seed, corpus, audio, folds, systems, features, model, baseline, branches, pretrain,
      finetune, fusion, svm, scbamm, best]
    outs: [metrics/report.html, metrics/suspects.csv]

  export:
    desc: A bundle of one system, fitted on all clips. It comes last, and prints the scores.
    cmd: python -m ${stages}.export
    deps: [data/manifest.parquet, data/folds.parquet, data/audio.parquet, data/start.parquet,
      data/predictions, data/checkpoints, metrics/summary.json, metrics/report.html,
      data/installed/export.txt]
    params: [export, systems]
    # DVC never restores a stage with an uncached output, so the scores are always printed.
    outs: [data/model, {metrics/scores.txt: {cache: false}}]

plots:
  - metrics/plots/confusion.csv:
      template: ser/report/vega/confusion.json
      title: Held-out clips
      x: predicted
      y: label
  - metrics/plots/curves.csv:
      template: ser/report/vega/curves.json
      title: Training loss, mean over folds
      x: epoch
      y: loss
  - metrics/plots/reliability.csv:
      template: ser/report/vega/reliability.json
      title: Reliability
      x: confidence
      y: accuracy
