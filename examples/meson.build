executable('acquire', 'acquire.c', 'camera.c',
  include_directories: root_include,
  link_with: gpufft_library,
  dependencies: [gst_dep, dependency('dl')])
