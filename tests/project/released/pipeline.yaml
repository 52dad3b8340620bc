stages:
  installed:
    desc: Fingerprint the installed code and weights that each stage runs.
    cmd: python -m ser_stages.installed
    always_changed: true
    outs:
    - data/installed
  check:
    desc: Fail on a wrong parameter or missing weights before any slow work.
    cmd: python -m ser_stages.check
    deps:
    - data/installed/check.txt
    params: [features, best, scbamm.input, systems.scbamm, systems.best]
  fetch:
    desc: Find or download the corpus, and list its clips.
    cmd: python -m ser_stages.fetch
    deps:
    - data/installed/fetch.txt
    params: [corpus.name, corpus.path, corpus.labels, corpus.pattern]
    outs: [data/listings/corpus.parquet]
    always_changed: true
  fetch_more:
    foreach: ${corpus.more}
    do:
      desc: List the clips of each further corpus.
      cmd: python -m ser_stages.fetch_more
      always_changed: true
      deps:
      - data/installed/fetch_more.txt
      params: [corpus.more]
      outs: ['data/listings/more-${key}.parquet']
  ingest:
    desc: Decode every clip once, and write the manifest.
    cmd: python -m ser_stages.ingest
    deps:
    - data/listings
    - data/installed/ingest.txt
    params: [corpus]
    outs: [data/manifest.parquet, data/audio.parquet]
  split:
    desc: Give each clip the fold that tests it.
    cmd: python -m ser_stages.split
    deps:
    - data/manifest.parquet
    - '${folds.file}'
    - data/installed/split.txt
    params: [folds, seed, best.adapt]
    outs: [data/folds.parquet]
  extract:
    foreach: ${features.groups}
    do:
      desc: One table for each feature group.
      cmd: python -m ser_stages.extract ${item}
      deps:
      - data/audio.parquet
      - data/installed/extract.txt
      - data/installed/groups/${item}.txt
      params: [audio, 'features.${item}']
      outs: ['data/features/${item}.parquet']
  extract_frames:
    desc: The frames that SCBAMM reads.
    cmd: python -m ser_stages.extract_frames
    deps:
    - data/audio.parquet
    - data/installed/extract_frames.txt
    params: [systems.scbamm, scbamm.input, features.whisper, audio]
    outs: [data/features/frames.parquet]
  extract_copies:
    desc: What `best` reads, from each clip and from degraded copies of it.
    cmd: python -m ser_stages.extract_copies
    deps:
    - data/audio.parquet
    - data/installed/extract_copies.txt
    params: [systems.best, best.groups, best.copies, features, audio, seed]
    outs: [data/copies]
  unlabelled:
    desc: Features of the user's unlabelled audio, for SHLA's exported model.
    cmd: python -m ser_stages.unlabelled
    deps:
    - '${pretrain.unlabelled}'
    - data/installed/unlabelled.txt
    params: [pretrain.unlabelled, features, audio]
    outs: [data/unlabelled]
  gather:
    desc: Name the tables of the listed groups.
    cmd: python -m ser_stages.gather
    deps:
    - data/features
    - data/installed/gather.txt
    params: [features.groups]
    outs: [data/groups.json]
  baseline:
    desc: A linear SVM on the concatenated groups.
    cmd: python -m ser_stages.baseline
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/groups.json
    - data/installed/baseline.txt
    params: [systems.baseline, baseline, seed]
    outs: [data/checkpoints/baseline, data/predictions/baseline.parquet]
  pretrain:
    desc: An autoencoder for each group.
    cmd: python -m ser_stages.pretrain
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/groups.json
    - data/unlabelled
    - data/installed/pretrain.txt
    params: [systems.fusion, branches, pretrain, seed]
    outs: [data/checkpoints/pretrain, data/curves/pretrain.csv]
  finetune:
    desc: The branches, through one shared classification layer.
    cmd: python -m ser_stages.finetune
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/groups.json
    - data/checkpoints/pretrain
    - data/installed/finetune.txt
    params: [systems.fusion, finetune, model, seed]
    outs: [data/checkpoints/finetune, data/curves/finetune.csv]
  fusion:
    desc: The fusion network.
    cmd: python -m ser_stages.fusion
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/groups.json
    - data/checkpoints/finetune
    - data/installed/fusion.txt
    params: [systems.fusion, fusion, model, seed]
    outs: [data/checkpoints/fusion, data/curves/fusion.csv, data/views/fusion.parquet]
  svm:
    desc: The classifier on the fused representation.
    cmd: python -m ser_stages.svm
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/groups.json
    - data/checkpoints/pretrain
    - data/checkpoints/finetune
    - data/checkpoints/fusion
    - data/installed/svm.txt
    params: [systems.fusion, svm, finetune, fusion, model, seed]
    outs: [data/checkpoints/svm, data/predictions/fusion.parquet]
  scbamm:
    desc: Convolution, skip, masked BiLSTM and attention, on frames.
    cmd: python -m ser_stages.scbamm
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/features/frames.parquet
    - data/installed/scbamm.txt
    params: [systems.scbamm, scbamm, model, seed]
    outs: [data/checkpoints/scbamm, data/curves/scbamm.csv, data/predictions/scbamm.parquet, data/views/attention.parquet]
  best:
    desc: The most accurate and most robust system.
    cmd: python -m ser_stages.best
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/copies
    - data/installed/best.txt
    params: [systems.best, best.adapt]
    outs: [data/checkpoints/best, data/predictions/best.parquet]
  evaluate:
    desc: Score the held-out predictions.
    cmd: python -m ser_stages.evaluate
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/predictions
    - data/curves
    - data/installed/evaluate.txt
    params: [systems]
    metrics:
    - metrics/summary.json: {cache: false}
    - metrics/classes.json: {cache: false}
    plots:
    - metrics/plots: {cache: false}

  report:
    desc: One self-contained page.
    cmd: python -m ser_stages.report
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/audio.parquet
    - data/predictions
    - data/curves
    - data/views
    - data/installed/report.txt
    params: [systems]
    outs: [metrics/report.html]
  export:
    desc: A bundle of one system, fitted on all clips.
    cmd: python -m ser_stages.export
    deps:
    - data/manifest.parquet
    - data/folds.parquet
    - data/predictions
    - data/checkpoints
    - metrics/summary.json
    - data/installed/export.txt
    params: [export.system]
    outs: [data/model]
plots:
- metrics/plots/confusion.csv:
    template: .dvc/plots/confusion.json
    title: Held-out clips
    x: predicted
    y: label
- metrics/plots/curves.csv:
    template: .dvc/plots/curves.json
    title: Training loss, mean over folds
    x: epoch
    y: loss
- metrics/plots/reliability.csv:
    template: .dvc/plots/reliability.json
    title: Reliability
    x: confidence
    y: accuracy
