library_sources = files(
  'allocator.c',
  'caps.c',
  'element.c',
  'element-stream.c',
  'file-frames.c',
  'file-mean.c',
  'endpoint.c',
  'host-frames.c',
  'intake.c',
  'messages.c',
  'placement.c',
  'properties.c',
  'stamp.c',
)

gpufft_library = shared_library('gstgpufft-1.0', core_sources, library_sources,
  include_directories: root_include,
  dependencies: [gmodule_dep, gst_dep, gst_base_dep, gst_video_dep, m_dep, dependency('dl')],
  # The types and threads that it makes cannot be unloaded.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
              '-Wl,-z,nodelete'],
  link_depends: 'exports.map',
  soversion: 0,
  install: true)

# Back ends see core alone; plugins see GStreamer too.
core_dep = declare_dependency(link_with: gpufft_library, include_directories: root_include,
                              dependencies: [glib_dep, m_dep])
gpufft_dep = declare_dependency(dependencies: [core_dep, gst_dep, gst_base_dep, gst_video_dep])
