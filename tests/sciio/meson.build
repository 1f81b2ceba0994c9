test_programs += {
  'stacksink': files('stacksink.c'),
  'stacksrc': files('stacksrc.c'),
  'stacksrc-npy': files('stacksrc-npy.c'),
}
if tiff_dep.found()
  test_programs += {'stacksrc-tiff': files('stacksrc-tiff.c')}
endif
