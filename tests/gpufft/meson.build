foreach name : ['callbacks', 'convert', 'elements', 'errors', 'fft', 'framebatch', 'frametestsrc', 'fresnel',
                'fresnel-options', 'fresnel-playing', 'fresnel-sizes', 'growth', 'histogram',
                'histogram-playing', 'ifft', 'memory', 'plan-cache', 'render', 'stock-video']
  test_programs += {name: files(name + '.c')}
endforeach
foreach name : ['correct-playing', 'pixelstats-playing', 'sideband', 'time-fft', 'unwrap']
  test_programs += {name: files(name + '.c')}
endforeach
foreach name : ['focus', 'given-transfer', 'paganin', 'planes', 'single-fft']
  test_programs += {'fresnel-' + name: files('fresnel-' + name + '.c')}
endforeach
