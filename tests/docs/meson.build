executable('parse-pipeline', 'parse-pipeline.c', dependencies: gst_dep)
test_programs += {'viewer': files('viewer.c', '../../examples/viewer/focus-keys.c')}
