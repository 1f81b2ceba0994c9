have_command = get_option('command').require(
  json_dep.found(), error_message: 'the command gpufft needs the option json-glib').allowed()
if not have_command
  subdir_done()
endif

command_sources = files(
  'chain.c',
  'chain-parts.c',
  'defaults.c',
  'entry/commands.c',
  'entry/help.c',
  'entry/main.c',
  'histogram-range.c',
  'info.c',
  'inputs.c',
  'launch-line.c',
  'line.c',
  'linking.c',
  'names.c',
  'outputs.c',
  'progress.c',
  'recipes.c',
  'report.c',
  'request.c',
  'run.c',
  'settings.c',
  'signals.c',
  'stage.c',
  'survey.c',
  'tell.c',
  'values.c',
)
command_deps = [formats_dep, json_dep, dependency('dl')]
subdir('view')

to_libdir = run_command('realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to',
                        get_option('prefix') / get_option('bindir'),
                        get_option('prefix') / get_option('libdir'), check: true).stdout().strip()
executable('gpufft', command_sources,
  dependencies: command_deps,
  install: true,
  install_rpath: '$ORIGIN/@0@:$ORIGIN/@0@/gst-gpufft-1.0'.format(to_libdir))

install_man('gpufft.1')
install_data('gpufft.bash', rename: 'gpufft',
             install_dir: get_option('datadir') / 'bash-completion' / 'completions')
