executable('acquire', 'acquire.c', 'camera.c',
  include_directories: root_include,
  link_with: gpufft_library,
  dependencies: [gst_dep, dependency('dl')])

if have_dectrissrc
  executable('simulated-detector',
    files('simulated-detector/dectris-legacy.c', 'simulated-detector/dectris-v2.c',
          'simulated-detector/encode.c', 'simulated-detector/main.c', 'simulated-detector/sls.c'),
    dependencies: [gst_dep, cbor_dep, lz4_dep, zmq_dep])
endif
