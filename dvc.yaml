# Each stage lists its data, its fingerprint, then all the code it runs. `make deps` writes the
# last two, and tests/test_declared.py checks them.
stages:
  installed:
    desc: Fingerprint the installed code, libraries and weights that each stage runs.
    cmd: python -m stages.installed
    always_changed: true
    deps: [stages/__init__.py, stages/installed.py, ser/__init__.py, ser/cache.py, ser/code.py,
      ser/device.py, ser/errors.py, ser/features, ser/files.py, ser/libraries.py, ser/parallel.py,
      ser/project/__init__.py, ser/project/documents.py, ser/project/fingerprints.py,
      ser/project/outputs.py, ser/project/pipeline.py, ser/settings.py, ser/startup.py,
      ser/validation.py]
    params: [features, best.groups, corpus.more, pretrain.unlabelled, scbamm.input, systems.scbamm,
      systems.best]
    outs: [{data/installed: {persist: true}}]

  check:
    desc: Fail on a wrong parameter or missing weights before any slow work.
    cmd: python -m stages.check
    deps: [data/installed/check.txt, stages/__init__.py, stages/check.py, ser/__init__.py,
      ser/cache.py, ser/code.py, ser/device.py, ser/errors.py, ser/features, ser/files.py,
      ser/libraries.py, ser/parallel.py, ser/settings.py, ser/startup.py, ser/validation.py]
    params: [features, best, scbamm.input, systems.scbamm, systems.best]

  fetch:
    desc: Find or download the corpus, and list its clips, wherever they lie.
    cmd: python -m stages.fetch
    always_changed: true
    deps: [data/installed/fetch.txt, stages/__init__.py, stages/fetch.py, ser/__init__.py,
      ser/audio/__init__.py, ser/audio/clock.py, ser/audio/conditioning.py, ser/audio/containers.py,
      ser/audio/cues.py, ser/audio/decoding.py, ser/audio/elementary.py, ser/audio/fingerprint.py,
      ser/audio/formats.py, ser/audio/losses.py, ser/audio/parts.py, ser/audio/speech.py,
      ser/audio/tracks.py, ser/audio/window.py, ser/cache.py, ser/clips.py, ser/code.py,
      ser/corpora, ser/csv_text.py, ser/errors.py, ser/files.py, ser/ingest.py, ser/libraries.py,
      ser/manifest.py, ser/metadata, ser/parallel.py, ser/settings.py, ser/splits/__init__.py,
      ser/splits/groups.py, ser/splits/twins.py, ser/startup.py, ser/tables.py, ser/validation.py]
    params: [corpus]
    outs: [data/listings/corpus.parquet]

  fetch_more:
    foreach: ${corpus.more}
    do:
      desc: List the clips of each further corpus.
      cmd: python -m stages.fetch_more
      always_changed: true
      deps: [data/installed/fetch_more.txt, stages/__init__.py, stages/fetch_more.py,
        ser/__init__.py, ser/audio/__init__.py, ser/audio/clock.py, ser/audio/conditioning.py,
        ser/audio/containers.py, ser/audio/cues.py, ser/audio/decoding.py, ser/audio/elementary.py,
        ser/audio/fingerprint.py, ser/audio/formats.py, ser/audio/losses.py, ser/audio/parts.py,
        ser/audio/speech.py, ser/audio/tracks.py, ser/audio/window.py, ser/cache.py, ser/clips.py,
        ser/code.py, ser/corpora, ser/csv_text.py, ser/errors.py, ser/files.py, ser/ingest.py,
        ser/libraries.py, ser/manifest.py, ser/metadata, ser/parallel.py, ser/settings.py,
        ser/splits/__init__.py, ser/splits/groups.py, ser/splits/twins.py, ser/startup.py,
        ser/tables.py, ser/validation.py]
      params: [corpus.more]
      outs: ['data/listings/more-${key}.parquet']

  ingest:
    desc: Decode every clip once, and write the manifest.
    cmd: python -m stages.ingest
    deps: [data/listings, data/installed/ingest.txt, stages/__init__.py, stages/ingest.py,
      ser/__init__.py, ser/audio/__init__.py, ser/audio/clock.py, ser/audio/conditioning.py,
      ser/audio/containers.py, ser/audio/cues.py, ser/audio/decoding.py, ser/audio/elementary.py,
      ser/audio/fingerprint.py, ser/audio/formats.py, ser/audio/losses.py, ser/audio/parts.py,
      ser/audio/speech.py, ser/audio/tracks.py, ser/audio/window.py, ser/cache.py, ser/clips.py,
      ser/code.py, ser/corpora, ser/csv_text.py, ser/errors.py, ser/files.py, ser/ingest.py,
      ser/libraries.py, ser/manifest.py, ser/metadata, ser/parallel.py, ser/settings.py,
      ser/splits/__init__.py, ser/splits/groups.py, ser/splits/twins.py, ser/startup.py,
      ser/tables.py, ser/validation.py]
    params: [corpus, folds.scheme]
    outs: [data/manifest.parquet, data/audio.parquet]

  split:
    desc: Give each clip the fold that tests it.
    cmd: python -m stages.split
    deps: [data/manifest.parquet, '${folds.file}', data/installed/split.txt, stages/__init__.py,
      stages/split.py, ser/__init__.py, ser/audio/__init__.py, ser/audio/clock.py,
      ser/audio/containers.py, ser/audio/decoding.py, ser/audio/elementary.py, ser/audio/formats.py,
      ser/audio/losses.py, ser/audio/parts.py, ser/audio/tracks.py, ser/audio/window.py,
      ser/csv_text.py, ser/errors.py, ser/files.py, ser/manifest.py, ser/metadata/__init__.py,
      ser/metadata/delimited.py, ser/metadata/filenames.py, ser/metadata/kaldi.py,
      ser/metadata/label_studio.py, ser/metadata/records.py, ser/metadata/roles.py,
      ser/metadata/sheets.py, ser/metadata/spans.py, ser/metadata/split_names.py,
      ser/metadata/table_files.py, ser/metadata/times.py, ser/metadata/workbooks.py,
      ser/settings.py, ser/splits/__init__.py, ser/splits/clip_finder.py, ser/splits/folds.py,
      ser/splits/folds_table.py, ser/splits/groups.py, ser/startup.py, ser/tables.py,
      ser/validation.py]
    params: [folds, seed, best.adapt, corpus.columns]
    outs: [data/folds.parquet]

  extract:
    foreach: ${features.groups}
    do:
      desc: One table for each feature group.
      cmd: python -m stages.extract ${item}
      deps: [data/audio.parquet, data/installed/extract.txt, 'data/installed/groups/${item}.txt',
        stages/__init__.py, stages/extract.py, ser/__init__.py, ser/audio/__init__.py,
        ser/audio/conditioning.py, ser/audio/cues.py, ser/audio/speech.py, ser/cache.py,
        ser/cluster.py, ser/code.py, ser/device.py, ser/errors.py, ser/extraction.py,
        ser/features/__init__.py, ser/features/base.py, ser/features/digests.py,
        ser/features/hub.py, ser/features/loading.py, ser/features/pretrained.py,
        ser/features/probe.py, ser/features/registry.py, ser/features/smile.py,
        ser/features/weight_files.py, ser/features/whisper_encoder.py, ser/files.py,
        ser/libraries.py, ser/parallel.py, ser/settings.py, ser/startup.py, ser/tables.py,
        ser/validation.py, 'ser/features/${item}.py']
      params: [audio, 'features.${item}']
      outs: ['data/features/${item}.parquet']

  extract_frames:
    desc: The frames that SCBAMM reads.
    cmd: python -m stages.extract_frames
    deps: [data/audio.parquet, data/installed/extract_frames.txt, stages/__init__.py,
      stages/extract_frames.py, ser/__init__.py, ser/audio/__init__.py, ser/audio/conditioning.py,
      ser/audio/cues.py, ser/audio/speech.py, ser/cache.py, ser/cluster.py, ser/code.py,
      ser/device.py, ser/errors.py, ser/extraction.py, ser/features, ser/files.py, ser/libraries.py,
      ser/parallel.py, ser/settings.py, ser/startup.py, ser/tables.py, ser/validation.py]
    params: [systems.scbamm, scbamm.input, features.whisper, audio]
    outs: [data/features/frames.parquet]

  extract_copies:
    desc: What `best` reads, from each clip and from degraded copies of it.
    cmd: python -m stages.extract_copies
    deps: [data/audio.parquet, data/installed/extract_copies.txt, stages/__init__.py,
      stages/extract_copies.py, ser/__init__.py, ser/audio/__init__.py, ser/audio/conditioning.py,
      ser/audio/cues.py, ser/audio/speech.py, ser/augment/__init__.py, ser/augment/degradation.py,
      ser/cache.py, ser/cluster.py, ser/code.py, ser/device.py, ser/errors.py, ser/extraction.py,
      ser/features, ser/files.py, ser/libraries.py, ser/parallel.py, ser/settings.py,
      ser/startup.py, ser/tables.py, ser/training/__init__.py, ser/training/copies.py,
      ser/validation.py]
    params: [systems.best, best.groups, best.copies, features, audio, seed]
    outs: [data/copies]

  unlabelled:
    desc: Features of the user's unlabelled audio, for SHLA's exported model.
    cmd: python -m stages.unlabelled
    deps: ['${pretrain.unlabelled}', data/installed/unlabelled.txt, stages/__init__.py,
      stages/unlabelled.py, ser/__init__.py, ser/audio/__init__.py, ser/audio/clock.py,
      ser/audio/conditioning.py, ser/audio/containers.py, ser/audio/cues.py, ser/audio/decoding.py,
      ser/audio/elementary.py, ser/audio/formats.py, ser/audio/losses.py, ser/audio/parts.py,
      ser/audio/speech.py, ser/audio/tracks.py, ser/audio/window.py, ser/cache.py, ser/cluster.py,
      ser/code.py, ser/device.py, ser/errors.py, ser/extraction.py, ser/features, ser/files.py,
      ser/libraries.py, ser/parallel.py, ser/settings.py, ser/startup.py, ser/tables.py,
      ser/training/__init__.py, ser/training/unlabelled.py, ser/validation.py]
    params: [pretrain.unlabelled, features, audio]
    outs: [data/unlabelled_features]

  gather:
    desc: Name the tables of the listed groups.
    cmd: python -m stages.gather
    deps: [data/features, data/installed/gather.txt, stages/__init__.py, stages/gather.py,
      ser/__init__.py, ser/errors.py, ser/files.py, ser/settings.py, ser/startup.py,
      ser/training/__init__.py, ser/training/gathering.py, ser/validation.py]
    params: [features.groups]
    outs: [data/groups.json]

  baseline:
    desc: A linear SVM on the concatenated groups.
    cmd: python -m stages.baseline
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/installed/baseline.txt,
      stages/__init__.py, stages/baseline.py, ser/__init__.py, ser/cache.py, ser/cluster.py,
      ser/code.py, ser/device.py, ser/errors.py, ser/files.py, ser/libraries.py,
      ser/models/__init__.py, ser/models/baseline.py, ser/models/calibration.py,
      ser/models/classifier.py, ser/models/rivals.py, ser/models/search.py, ser/models/state.py,
      ser/models/svm.py, ser/models/targets.py, ser/parallel.py, ser/settings.py,
      ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py, ser/tables.py,
      ser/training/__init__.py, ser/training/baseline.py, ser/training/checkpoints.py,
      ser/training/folds.py, ser/training/gathering.py, ser/training/inputs.py,
      ser/training/resuming.py, ser/training/workers.py, ser/turns.py, ser/validation.py]
    params: [systems.baseline, baseline, seed]
    outs: [data/checkpoints/baseline, data/predictions/baseline.parquet,
      data/predictions/dev/baseline.parquet]

  pretrain:
    desc: An autoencoder for each group.
    cmd: python -m stages.pretrain
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/unlabelled_features,
      data/installed/pretrain.txt, stages/__init__.py, stages/pretrain.py, ser/__init__.py,
      ser/cache.py, ser/cluster.py, ser/code.py, ser/device.py, ser/errors.py, ser/files.py,
      ser/libraries.py, ser/models/__init__.py, ser/models/autoencoder.py, ser/models/dense.py,
      ser/models/fusion.py, ser/models/graphs.py, ser/models/network.py, ser/models/optimizers.py,
      ser/models/state.py, ser/models/targets.py, ser/parallel.py, ser/settings.py,
      ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py, ser/tables.py,
      ser/training/__init__.py, ser/training/checkpoints.py, ser/training/folds.py,
      ser/training/gathering.py, ser/training/inputs.py, ser/training/pretrain.py,
      ser/training/resuming.py, ser/training/workers.py, ser/turns.py, ser/validation.py]
    params: [systems.fusion, branches, pretrain, seed]
    outs: [data/checkpoints/pretrain, data/curves/pretrain.csv]

  finetune:
    desc: The branches, through one shared classification layer.
    cmd: python -m stages.finetune
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/checkpoints/pretrain,
      data/installed/finetune.txt, stages/__init__.py, stages/finetune.py, ser/__init__.py,
      ser/cache.py, ser/cluster.py, ser/code.py, ser/device.py, ser/errors.py, ser/files.py,
      ser/libraries.py, ser/models/__init__.py, ser/models/autoencoder.py,
      ser/models/calibration.py, ser/models/classifier.py, ser/models/dense.py,
      ser/models/fusion.py, ser/models/fusion_classifier.py, ser/models/graphs.py,
      ser/models/network.py, ser/models/optimizers.py, ser/models/rivals.py, ser/models/search.py,
      ser/models/state.py, ser/models/svm.py, ser/models/targets.py, ser/parallel.py,
      ser/settings.py, ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py, ser/tables.py,
      ser/training/__init__.py, ser/training/checkpoints.py, ser/training/folds.py,
      ser/training/fusion.py, ser/training/fusion_view.py, ser/training/gathering.py,
      ser/training/inputs.py, ser/training/resuming.py, ser/training/workers.py, ser/turns.py,
      ser/validation.py]
    params: [systems.fusion, finetune, model, seed]
    outs: [data/checkpoints/finetune, data/curves/finetune.csv]

  fusion:
    desc: The fusion network.
    cmd: python -m stages.fusion
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/checkpoints/finetune,
      data/installed/fusion.txt, stages/__init__.py, stages/fusion.py, ser/__init__.py,
      ser/cache.py, ser/cluster.py, ser/code.py, ser/device.py, ser/errors.py, ser/files.py,
      ser/libraries.py, ser/models/__init__.py, ser/models/autoencoder.py,
      ser/models/calibration.py, ser/models/classifier.py, ser/models/dense.py,
      ser/models/fusion.py, ser/models/fusion_classifier.py, ser/models/graphs.py,
      ser/models/network.py, ser/models/optimizers.py, ser/models/rivals.py, ser/models/search.py,
      ser/models/state.py, ser/models/svm.py, ser/models/targets.py, ser/parallel.py,
      ser/settings.py, ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py, ser/tables.py,
      ser/training/__init__.py, ser/training/checkpoints.py, ser/training/folds.py,
      ser/training/fusion.py, ser/training/fusion_view.py, ser/training/gathering.py,
      ser/training/inputs.py, ser/training/resuming.py, ser/training/workers.py, ser/turns.py,
      ser/validation.py]
    params: [systems.fusion, fusion, model, seed]
    outs: [data/checkpoints/fusion, data/curves/fusion.csv, data/views/fusion.parquet]

  svm:
    desc: The classifier on the fused representation.
    cmd: python -m stages.svm
    deps: [data/manifest.parquet, data/folds.parquet, data/groups.json, data/checkpoints/pretrain,
      data/checkpoints/finetune, data/checkpoints/fusion, data/installed/svm.txt,
      stages/__init__.py, stages/svm.py, ser/__init__.py, ser/cache.py, ser/cluster.py, ser/code.py,
      ser/device.py, ser/errors.py, ser/files.py, ser/libraries.py, ser/models/__init__.py,
      ser/models/autoencoder.py, ser/models/calibration.py, ser/models/classifier.py,
      ser/models/dense.py, ser/models/fusion.py, ser/models/fusion_classifier.py,
      ser/models/graphs.py, ser/models/network.py, ser/models/optimizers.py, ser/models/rivals.py,
      ser/models/search.py, ser/models/state.py, ser/models/svm.py, ser/models/targets.py,
      ser/parallel.py, ser/settings.py, ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py,
      ser/tables.py, ser/training/__init__.py, ser/training/checkpoints.py, ser/training/folds.py,
      ser/training/fusion.py, ser/training/fusion_view.py, ser/training/gathering.py,
      ser/training/inputs.py, ser/training/resuming.py, ser/training/workers.py, ser/turns.py,
      ser/validation.py]
    params: [systems.fusion, svm, finetune, fusion, model, seed]
    outs: [data/checkpoints/svm, data/predictions/fusion.parquet,
      data/predictions/dev/fusion.parquet]

  scbamm:
    desc: Convolution, skip, masked BiLSTM and attention, on frames.
    cmd: python -m stages.scbamm
    deps: [data/manifest.parquet, data/folds.parquet, data/features/frames.parquet,
      data/installed/scbamm.txt, stages/__init__.py, stages/scbamm.py, ser/__init__.py,
      ser/cache.py, ser/cluster.py, ser/code.py, ser/device.py, ser/errors.py, ser/files.py,
      ser/libraries.py, ser/models/__init__.py, ser/models/calibration.py, ser/models/graphs.py,
      ser/models/network.py, ser/models/optimizers.py, ser/models/scbamm.py, ser/models/state.py,
      ser/models/targets.py, ser/parallel.py, ser/settings.py, ser/splits/__init__.py,
      ser/splits/parts.py, ser/startup.py, ser/tables.py, ser/training/__init__.py,
      ser/training/checkpoints.py, ser/training/folds.py, ser/training/gathering.py,
      ser/training/inputs.py, ser/training/resuming.py, ser/training/scbamm.py,
      ser/training/workers.py, ser/turns.py, ser/validation.py]
    params: [systems.scbamm, scbamm, model, seed]
    outs: [data/checkpoints/scbamm, data/curves/scbamm.csv, data/predictions/scbamm.parquet,
      data/predictions/dev/scbamm.parquet,
      data/views/attention.parquet]

  best:
    desc: The most accurate and most robust system.
    cmd: python -m stages.best
    deps: [data/manifest.parquet, data/folds.parquet, data/copies, data/installed/best.txt,
      stages/__init__.py, stages/best.py, ser/__init__.py, ser/cache.py, ser/cluster.py,
      ser/code.py, ser/device.py, ser/errors.py, ser/files.py, ser/libraries.py,
      ser/models/__init__.py, ser/models/adaptation.py, ser/models/best.py,
      ser/models/calibration.py, ser/models/graphs.py, ser/models/network.py,
      ser/models/optimizers.py, ser/models/ridge.py, ser/models/state.py, ser/models/targets.py,
      ser/parallel.py, ser/settings.py, ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py,
      ser/tables.py, ser/training/__init__.py, ser/training/best.py, ser/training/checkpoints.py,
      ser/training/folds.py, ser/training/gathering.py, ser/training/inputs.py,
      ser/training/resuming.py, ser/training/workers.py, ser/turns.py, ser/validation.py]
    params: [systems.best, best.adapt]
    outs: [data/checkpoints/best, data/predictions/best.parquet,
      data/predictions/dev/best.parquet]

  evaluate:
    desc: Score the held-out predictions.
    cmd: python -m stages.evaluate
    deps: [data/manifest.parquet, data/folds.parquet, data/predictions, data/curves,
      data/installed/evaluate.txt, stages/__init__.py, stages/evaluate.py, ser/__init__.py,
      ser/cache.py, ser/csv_text.py, ser/errors.py, ser/evaluation, ser/files.py, ser/metrics.py,
      ser/parallel.py, ser/settings.py, ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py,
      ser/tables.py, ser/training/__init__.py, ser/training/resuming.py, ser/validation.py]
    params: [systems]
    metrics:
      - metrics/summary.json: {cache: false}
      - metrics/classes.json: {cache: false}
    plots:
      - metrics/plots/confusion.csv: {cache: false}
      - metrics/plots/curves.csv: {cache: false}
      - metrics/plots/reliability.csv: {cache: false}

  report:
    desc: One self-contained page.
    cmd: python -m stages.report
    deps: [data/manifest.parquet, data/folds.parquet, data/audio.parquet, data/predictions,
      data/curves, data/views, data/installed/report.txt, stages/__init__.py, stages/report.py,
      ser/__init__.py, ser/audio/__init__.py, ser/audio/conditioning.py, ser/audio/cues.py,
      ser/audio/speech.py, ser/cache.py, ser/code.py, ser/csv_text.py, ser/errors.py,
      ser/evaluation, ser/files.py, ser/libraries.py, ser/metrics.py, ser/parallel.py, ser/report,
      ser/settings.py, ser/splits/__init__.py, ser/splits/parts.py, ser/startup.py, ser/tables.py,
      ser/validation.py]
    params: [systems]
    outs: [metrics/report.html]

  export:
    desc: A bundle of one system, fitted on all clips.
    cmd: python -m stages.export
    deps: [data/manifest.parquet, data/folds.parquet, data/predictions, data/checkpoints,
      metrics/summary.json, data/installed/export.txt, stages/__init__.py, stages/export.py,
      ser/__init__.py, ser/bundle.py, ser/cache.py, ser/errors.py, ser/evaluation/__init__.py,
      ser/evaluation/rounding.py, ser/export.py, ser/features/__init__.py, ser/features/digests.py,
      ser/features/probe.py, ser/features/weight_files.py, ser/files.py, ser/markdown.py,
      ser/model_card.py, ser/models/__init__.py, ser/models/state.py, ser/parallel.py,
      ser/settings.py, ser/startup.py, ser/tables.py, ser/training/__init__.py,
      ser/training/checkpoints.py, ser/validation.py]
    params: [export.system]
    outs: [data/model]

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
