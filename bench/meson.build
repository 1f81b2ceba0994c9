executable('pipeline-timer', 'timer/main.c', 'timer/memory-use.c', 'timer/read-out.c',
  'timer/run.c',
  include_directories: root_include,
  dependencies: [gmodule_dep, gst_dep, dependency('gstreamer-controller-1.0', version: gst_version)])
