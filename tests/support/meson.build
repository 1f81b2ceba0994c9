test_support = static_library('test-support',
  'array.c',
  'cases.c',
  'device.c',
  'dft.c',
  'files.c',
  'reference.c',
  'rig.c',
  dependencies: test_dependencies)

executable('probe-backend', 'probe-backend.c', link_with: test_support,
           dependencies: test_dependencies)

test_programs += {'support': files('self-check.c')}
