executable('parse-pipeline', 'parse-pipeline.c', dependencies: gst_dep)
