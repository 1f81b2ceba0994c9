# The package, importable from python/ in the build folder. Only pip installs it.
wanted = get_option('python')
python = (get_option('wheel') ? wheel_python
          : find_program(get_option('python_program'), required: wanted))
if not python.found()
  subdir_done()
endif
python_include = run_command(python, '-c', 'import sysconfig; print(sysconfig.get_path("include"))',
                             check: true).stdout().strip()
python_dep = declare_dependency(compile_args: ['-isystem', python_include])
python_version = (import('fs').exists(python_include / 'Python.h')
                  ? cc.get_define('PY_MINOR_VERSION', prefix: '#include <patchlevel.h>',
                                  dependencies: python_dep).to_int()
                  : 0)
if not wanted.require(python_version >= 11,
    error_message: 'the headers of Python 3.11 or later are needed (python3-dev)').allowed()
  subdir_done()
endif

shared_module('_native', native_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  dependencies: [gpufft_dep, python_dep],
  gnu_symbol_visibility: 'hidden',
  install: get_option('wheel'),
  install_dir: get_variable('package_dir', ''),
  install_rpath: '$ORIGIN/lib')

modules = [
  '__init__.py',
  '_arrays.py',
  '_calls.py',
  '_constant.py',
  '_devices.py',
  '_element.py',
  '_errors.py',
  '_functions.py',
  '_kept.py',
  '_keywords.py',
  '_libraries.py',
  '_opencl.py',
  '_output.py',
  '_pipeline.py',
  '_plugins.py',
  'dask.py',
]
foreach name : modules
  import('fs').copyfile(name)
endforeach
if get_option('wheel')
  wheel_python.install_sources(modules, '_native.pyi', 'py.typed', subdir: 'gstgpufft')
endif
