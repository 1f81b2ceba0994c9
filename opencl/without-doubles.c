#include "opencl/without-doubles.h"

#include "core/kernels/convert.h"
#include "core/kernels/field.h"
#include "core/kernels/render.h"
#include "core/log.h"
#include "core/operation.h"
#include "opencl/memory.h"

static gboolean is_single(GfFormat format) {
  return gf_format_precision(format) == GF_SINGLE;
}

static gboolean reads_singles(const GfLaunch *launch) {
  return is_single(launch->grid.format);
}

static gboolean reads_its_own_work(const GfLaunch *launch) {
  return TRUE;
}

static gboolean pads_with_no_mean(const GfLaunch *launch) {
  return reads_singles(launch) &&
         ((const GfFields *)launch->arguments)->spec.padding != GF_PADDING_MEAN;
}

static gboolean samples_singles(const GfLaunch *launch) {
  return is_single(((const GfSelecting *)launch->arguments)->spec.shape.format);
}

static gboolean converts_to_floats(const GfLaunch *launch) {
  const GfConvertSpec *spec = &((const GfConvert *)launch->arguments)->spec;
  return reads_singles(launch) && spec->binning == 1 &&
         (spec->output_format == GF_FLOAT32 || spec->output_format == GF_COMPLEX64);
}

/* In single precision these read a double only by GF_AS_REAL and GF_IS_FINITE. A kernel that is not
 * listed is slow on such a device, and right. */
static const struct {
  const char *kernel;
  gboolean (*applies)(const GfLaunch *launch);
} free_of_doubles[] = {
    {"rearrange", reads_singles},
    {"weigh_frames", reads_singles},
    {"pass_field_on", reads_singles},
    {"pad_field", pads_with_no_mean},
    {"filter_field", reads_its_own_work},
    {"filter_spectrum", reads_its_own_work},
    {"cut_field_out", reads_its_own_work},
    {"near_chirp", reads_singles},
    {"far_chirp", reads_its_own_work},
    {"divide_field", reads_its_own_work},
    {"convert", converts_to_floats},
    {"flat_field", reads_singles},
    {"set_given_tone", reads_its_own_work},
    {"sample_keys", samples_singles},
    {"paint", reads_singles},
    {"paint_scaled", reads_singles},
    {"impose_moduli", reads_its_own_work},
    {"add_returns", reads_its_own_work},
    {"constrain_field", reads_its_own_work},
    {"constrain_phase", reads_its_own_work},
    {"impose_support", reads_its_own_work},
    {"expand_block", reads_singles},
    {"unshuffle_column", reads_singles},
};

gboolean opencl_needs_doubles(const GfLaunch *launch) {
  for (gsize i = 0; launch->precision == GF_SINGLE && i < G_N_ELEMENTS(free_of_doubles); i++)
    if (g_str_equal(launch->kernel, free_of_doubles[i].kernel))
      return !free_of_doubles[i].applies(launch);
  return TRUE;
}

/* Other queues may be reading the rest. */
static gboolean is_written(const GfJob *job, const GfBlock *block) {
  for (int i = 0; i < GF_MOST_EXTRAS; i++)
    if (job->extra[i].block == block && job->plan->operation->extras[i].access == GF_WRITE)
      return TRUE;
  return block == job->out.block || block == job->work.block || block == job->gap_counts.block;
}

/* `mapped` has the address of each cl_mem. */
static cl_int map(cl_command_queue queue, const GfLaunch *launch, GHashTable *mapped,
                  GfSpan *span) {
  cl_int status = CL_SUCCESS;
  gpointer address = g_hash_table_lookup(mapped, span->memory);
  if (span->memory && !address) {
    gsize bytes = opencl_size_of(span->memory);
    gf_log(GF_LOG_TRANSFERS, "map of %" G_GSIZE_FORMAT " bytes for %s, as %s has no doubles", bytes,
           launch->kernel, opencl_device()->name.name);
    cl_map_flags access = CL_MAP_READ | (is_written(launch->job, span->block) ? CL_MAP_WRITE : 0);
    address =
        clEnqueueMapBuffer(queue, span->memory, CL_TRUE, access, 0, bytes, 0, NULL, NULL, &status);
    if (address)
      g_hash_table_insert(mapped, span->memory, address);
  }
  span->memory = address;
  return status;
}

gboolean opencl_launch_on_host(cl_command_queue queue, const GfLaunch *launch, GError **error) {
  int count = 0;
  const GfDevice *cpu = gf_device_list("cpu", &count, error);
  if (!cpu) {
    g_prefix_error(error, "%s has no double precision, so the CPU must run %s, but ",
                   opencl_device()->name.name, launch->kernel);
    return FALSE;
  }
  g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
  GfLaunch on_host = *launch;
  cl_int status = launch->sum_bytes > 0 ? map(queue, launch, mapped, &on_host.sums) : CL_SUCCESS;
  for (int i = 0; i < launch->arrays && status == CL_SUCCESS; i++)
    status = map(queue, launch, mapped, (GfSpan *)launch->arguments + i);
  gboolean ok = status != CL_SUCCESS || cpu->backend->launch(NULL, &on_host, error);

  GHashTableIter each;
  gpointer buffer = NULL, address = NULL;
  for (g_hash_table_iter_init(&each, mapped); g_hash_table_iter_next(&each, &buffer, &address);) {
    cl_int unmapped = clEnqueueUnmapMemObject(queue, buffer, address, 0, NULL, NULL);
    status = status == CL_SUCCESS ? unmapped : status;
  }
  return ok && opencl_check(status, "map memory for the host", error);
}
