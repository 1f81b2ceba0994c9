cairo_dep = dependency('cairo', required: get_option('cairo'))
plot_sources = files('plot/without-cairo.c')
if cairo_dep.found()
  plot_sources = files('plot/axis.c', 'plot/drawing.c', 'plot/plot.c')
endif

gpufft_plugin = shared_module('gstgpufft', plot_sources,
  'collector.c',
  'collector-signals.c',
  'correction-maps.c',
  'count-tally.c',
  'fourier.c',
  'framebatch.c',
  'frametestsrc.c',
  'fresnel/autofocus.c',
  'fresnel/given-transfer.c',
  'fresnel/remarks.c',
  'fresnel/settings.c',
  'gpuconvert.c',
  'gpucorrect.c',
  'gpufft.c',
  'gpufresnel.c',
  'gpuifft.c',
  'gpurender.c',
  'gpusideband.c',
  'off-axis.c',
  'moment-tally.c',
  'pedestal.c',
  'picture-outlet.c',
  'pixelhist.c',
  'pixelstats.c',
  'plugin.c',
  'tally.c',
  'time-axis.c',
  dependencies: [gpufft_dep, cairo_dep],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..')
