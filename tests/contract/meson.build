stand_arguments = (cairo_dep.found() ? ['-DHAVE_CAIRO'] : []) + (have_slssrc ? ['-DHAVE_DETECTORS'] : [])
stand_dependencies = have_slssrc ? [zmq_dep] : []
stand_dep = declare_dependency(
  dependencies: stand_dependencies,
  link_with: static_library('test-stand', 'detector.c', 'stand.c', 'subjects.c',
                            c_args: [stand_arguments, element_list],
                            dependencies: [test_dependencies, stand_dependencies]))

foreach name : ['contract', 'faults', 'limits', 'no-data', 'other-threads', 'stopping']
  test_programs += {name: files(name + '.c')}
  own_dependencies += {name: stand_dep}
endforeach
own_dependencies += {'chains': stand_dep}
test_programs += {
  'chains': files('chains.c', 'dice.c', 'random-input.c', 'steps.c', 'steps-fourier.c', 'steps-pixels.c',
                  'steps-time.c', 'steps-clusters.c', 'steps-profiles.c'),
  'joining': files('joining.c', 'dice.c'),
  'kernel-fault': files('kernel-fault.c'),
  'memory-shortage': files('memory-shortage.c'),
}
