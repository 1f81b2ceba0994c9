core_sources = files(
  'block.c',
  'device.c',
  'error.c',
  'fence.c',
  'frame.c',
  'host-memory.c',
  'parallel.c',
  'plan-cache.c',
  'stream.c',
  'task.c',
)
