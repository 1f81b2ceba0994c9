cairo_dep = dependency('cairo', required: get_option('cairo'))
plot_sources = files('render/without-cairo.c')
if cairo_dep.found()
  plot_sources = files('render/drawing.c', 'render/legend-drawing.c', 'render/page.c',
                       'render/plot.c', 'render/profile-plot.c')
endif

# Each has the file of its name.
elements = [
  'framebatch',
  'frametestsrc',
  'gpuband',
  'gpuconvert',
  'gpucorrect',
  'gpufft',
  'gpufresnel',
  'gpuifft',
  'gpuintegrate',
  'gpurender',
  'gpuretrieve',
  'gpusideband',
  'gpusvd',
  'pixelclusters',
  'pixelhist',
  'pixelstats',
]
element_sources = []
element_list = '-DGF_ELEMENTS(X)='
foreach element : elements
  element_sources += element + '.c'
  element_list += 'X(@0@)'.format(element)
endforeach

gpufft_plugin = shared_module('gstgpufft', element_sources, plot_sources,
  'clusters/levels.c',
  'collector.c',
  'collector-results.c',
  'correction-maps.c',
  'count-tally.c',
  'detector-steps.c',
  'files/formats.c',
  'files/frames.c',
  'files/mean.c',
  'flat-series.c',
  'fourier.c',
  'fresnel/autofocus.c',
  'fresnel/given-transfer.c',
  'fresnel/planes.c',
  'fresnel/remarks.c',
  'fresnel/settings.c',
  'fresnel/tasks.c',
  'integrate/labels.c',
  'integrate/placing.c',
  'off-axis.c',
  'module-gains.c',
  'moment-tally.c',
  'optics/optical-settings.c',
  'optics/padded-sizes.c',
  'pedestal.c',
  'plugin.c',
  'render/axis.c',
  'render/legends.c',
  'render/outlet.c',
  'render/pictures.c',
  'render/rate-limit.c',
  'retrieve/groups.c',
  'retrieve/settings.c',
  'retrieve/support.c',
  'tally.c',
  'time-axis.c',
  'whole-buffers.c',
  c_args: element_list,
  dependencies: [gpufft_dep, cairo_dep, gmodule_dep],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..')
