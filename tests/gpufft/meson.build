foreach name : ['callbacks', 'convert', 'correct-playing', 'dealing', 'devices',
                'elements', 'errors', 'fft',
                'framebatch', 'frame-rates', 'frametestsrc', 'fresnel', 'fresnel-defaults', 'fresnel-focus',
                'fresnel-given-transfer', 'fresnel-margin',
                'fresnel-options', 'fresnel-paganin', 'fresnel-planes', 'fresnel-playing',
                'fresnel-single-fft', 'fresnel-sizes', 'growth', 'histogram', 'histogram-playing',
                'ifft', 'memory', 'pixelstats-playing', 'plan-cache', 'render',
                'retrieve-groups', 'sideband',
                'split', 'split-plans', 'stock-video', 'terms', 'time-fft', 'unpack', 'unwrap']
  test_programs += {name: files(name + '.c')}
endforeach

if have_opencl
  shared_module('quirky-driver', 'quirky-driver.c',
    override_options: ['b_sanitize=none'],
    dependencies: [opencl_dep.partial_dependency(compile_args: true, includes: true), dependency('dl')])
endif
