soup_dep = dependency('libsoup-3.0', version: '>= 3.2', required: get_option('view'))
if not soup_dep.found()
  subdir_done()
endif

view_page = import('gnome').compile_resources('page', 'page.gresource.xml', source_dir: 'page',
                                              c_name: 'gpufft_view')
command_deps += declare_dependency(
  compile_args: '-DHAVE_VIEW',
  dependencies: soup_dep,
  sources: [view_page, files(
    'access.c',
    'board.c',
    'controls.c',
    'facts.c',
    'inbox.c',
    'panels.c',
    'parts.c',
    'player.c',
    'processor.c',
    'replay.c',
    'scene.c',
    'server.c',
    'studio.c',
    'values.c',
    'view.c',
  )])
