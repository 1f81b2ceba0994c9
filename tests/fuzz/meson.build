# Other builds only know how to compile these, for the linter.
if not have_dectrissrc or not hdf5_dep.found()
  assert(not get_option('fuzzers'), 'The fuzzers need every library that the plugin sciio can use')
  subdir_done()
endif

foreach name : ['codecs', 'file', 'poni', 'sls-files', 'stream']
  executable('fuzz-' + name, name + '.c', 'fuzz.c',
    dependencies: [formats_dep, formats_deps, streams_dep],
    link_args: '-fsanitize=fuzzer',
    build_by_default: get_option('fuzzers'))
endforeach
