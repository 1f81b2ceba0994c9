project('gst-gpufft', 'c',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
root_include = include_directories('.')
library_dir = get_option('libdir')
if get_option('wheel')
  wheel_python = import('python').find_installation(pure: false)
  package_dir = wheel_python.get_install_dir() / 'gstgpufft'
  library_dir = package_dir / 'lib'
endif
plugin_dir = library_dir / 'gstreamer-1.0'
backend_dir = library_dir / 'gst-gpufft-1.0'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPACKAGE="gst-gpufft"',
  '-DVERSION="@0@"'.format(meson.project_version()),
  '-DGST_PACKAGE_ORIGIN="Unknown package origin"',
  cc.get_supported_arguments('-Wno-unused-parameter', '-Wshadow', '-Wformat=2', '-Wvla',
                             '-Wmissing-prototypes', '-fno-math-errno'),
  language: 'c')

gst_version = '>= 1.22'
m_dep = cc.find_library('m', required: false)
glib_dep = dependency('glib-2.0', version: '>= 2.72')
gmodule_dep = dependency('gmodule-no-export-2.0')
gst_dep = dependency('gstreamer-1.0', version: gst_version)
gst_base_dep = dependency('gstreamer-base-1.0', version: gst_version)
gst_video_dep = dependency('gstreamer-video-1.0', version: gst_version)

subdir('core')
subdir('gst/gpufft')
subdir('cpu')
subdir('cuda')
subdir('opencl')
subdir('formats')
subdir('gst/gpufft/gst-gpufft-1.0')
subdir('plugins/gpufft')
subdir('plugins/sciio')
subdir('python')
if get_option('wheel')
  subdir_done()
endif
subdir('command')
subdir('examples')
subdir('bench')
if not get_option('tests').disabled()
  subdir('tests')
endif
subdir('tests/fuzz')
