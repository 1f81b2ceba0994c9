/* Virtual datasets. libhdf5 silently gives the fill value for a source that is missing or short,
 * so every mapping is checked first. Where all map whole frames, we read the sources ourselves. */
#include "plugins/sciio/files/hdf5/objects.h"
#include "plugins/sciio/files/hdf5/stack.h"

#include <string.h>

typedef struct {
  GfHdf5Catalog *catalog;
  GfHdf5Stack *stack;
  const char *holder; /* the virtual dataset's file */
  guint64 first;
  guint64 mapped_frames;
  gboolean maps_whole_frames;
} Survey;

typedef ssize_t (*NameGetter)(hid_t creation, size_t index, char *name, size_t size);

static char *get_name(NameGetter get, hid_t creation, size_t index) {
  gsize size = MAX(get(creation, index, NULL, 0), 0) + 1;
  char *name = g_malloc0(size);
  get(creation, index, name, size);
  return name;
}

/* In a source's name, %b is the number of a block, and %% is a percent sign. */
static char *name_for_block(const char *pattern, guint64 block) {
  g_auto(GStrv) pieces = g_strsplit(pattern, "%%", -1);
  g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, block);
  for (char **piece = pieces; *piece; piece++) {
    g_auto(GStrv) around = g_strsplit(*piece, "%b", -1);
    g_free(*piece);
    *piece = g_strjoinv(number, around);
  }
  return g_strjoinv("%", pieces);
}

typedef struct {
  char *file, *dataset;
  GfHid source_space;
} Mapping;

static void clear_mapping(Mapping *mapping) {
  g_free(mapping->file);
  g_free(mapping->dataset);
  gf_hid_clear(&mapping->source_space);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mapping, clear_mapping)

static gboolean has_block_number(const char *pattern) {
  g_autofree char *one = name_for_block(pattern, 0), *other = name_for_block(pattern, 1);
  return !g_str_equal(one, other);
}

static GfHdf5Stack *open_source(const Survey *survey, const Mapping *mapping, guint64 block,
                                GError **error) {
  g_autofree char *name = name_for_block(mapping->file, block);
  g_autofree char *dataset = name_for_block(mapping->dataset, block);
  g_autofree char *file = g_str_equal(name, ".") ? g_strdup(survey->holder)
                                                 : gf_hdf5_locate_file(survey->holder, name, error);
  return file ? gf_hdf5_stack_open(survey->catalog, file, dataset, 0, error) : NULL;
}

/* How many of the frames in `to` the source fills. */
static guint64 count_filled(const GfHdf5Selection *to, const GfHdf5Selection *from,
                            const GfHdf5Stack *source) {
  if (!from || gf_hdf5_selection_overhangs(from, from->leading > 0 ? 1 : 0))
    return 0;
  if (!to->is_regular || !from->is_regular)
    return source->obstacle || gf_hdf5_selection_overhangs(from, 0) ? 0 : G_MAXUINT64;
  return gf_hdf5_selected_frames_before(from, source->end) * gf_hdf5_selected_pixels(from) /
         gf_hdf5_selected_pixels(to);
}

static gboolean is_whole_frames(const GfHdf5Selection *selection, const GfHdf5Stack *stack) {
  return selection && selection->is_regular &&
         gf_hdf5_selected_pixels(selection) == gf_hdf5_grid_pixels(&stack->grid);
}

/* Takes `frames`. */
static void add_source(Survey *survey, const Mapping *mapping, guint64 block,
                       GfHdf5Selection *frames) {
  GfHdf5Stack *stack = survey->stack;
  g_autofree GfHdf5Selection *to = frames;
  guint64 wanted = gf_hdf5_selected_frames(to);
  guint64 skipped = gf_hdf5_selected_frames_before(to, survey->first);
  survey->mapped_frames += wanted;
  if (skipped == wanted || gf_hdf5_selected_pixels(to) == 0)
    return;

  g_autoptr(GError) cause = NULL;
  GfHdf5Stack *source = open_source(survey, mapping, block, &cause);
  if (!source) {
    gf_hdf5_stack_obstruct(stack, gf_hdf5_selected_frame(to, skipped), g_strdup(cause->message));
    return;
  }
  g_autofree GfHdf5Selection *from = gf_hdf5_selection_new(mapping->source_space, &source->grid);
  guint64 filled = count_filled(to, from, source);
  if (filled < wanted)
    gf_hdf5_stack_obstruct(
        stack, gf_hdf5_selected_frame(to, MAX(filled, skipped)),
        source->obstacle ? g_strdup(source->obstacle)
                         : g_strdup_printf("The source %s fills %" G_GUINT64_FORMAT " of the "
                                           "%" G_GUINT64_FORMAT " frames that are mapped to it",
                                           source->label, filled, wanted));
  if (filled <= skipped)
    return;
  survey->maps_whole_frames = survey->maps_whole_frames && is_whole_frames(to, stack) &&
                              is_whole_frames(from, source) &&
                              gf_hdf5_stacks_are_alike(stack, source);
  GfHdf5Part part = {g_steal_pointer(&to), g_steal_pointer(&from), source};
  g_array_append_val(stack->parts, part);
}

/* An endless selection with a source for each of its blocks. libhdf5 ends it at the first that is
 * missing. */
static void add_numbered_sources(Survey *survey, const Mapping *mapping, hid_t space) {
  GfHdf5Stack *stack = survey->stack;
  hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], blocks[H5S_MAX_RANK], size[H5S_MAX_RANK];
  if (H5Sget_regular_hyperslab(space, start, stride, blocks, size) < 0)
    return;
  int axis = 0;
  while (axis < stack->grid.rank - 1 && blocks[axis] != H5S_UNLIMITED)
    axis++;
  blocks[axis] = 1;
  guint64 block = 0;
  for (; start[axis] < stack->grid.shape[axis]; block++, start[axis] += MAX(stride[axis], 1)) {
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, blocks, size);
    GfHdf5Selection *frames = gf_hdf5_selection_new(space, &stack->grid);
    if (!frames || (stack->obstacle && gf_hdf5_selected_frame(frames, 0) >= stack->end)) {
      g_free(frames);
      return;
    }
    add_source(survey, mapping, block, frames);
  }
  g_autoptr(GError) cause = NULL;
  if (!open_source(survey, mapping, block, &cause) && open_source(survey, mapping, block + 1, NULL))
    gf_hdf5_stack_obstruct(stack, stack->grid.frames, g_strdup(cause->message));
}

static gboolean add_mapping(Survey *survey, hid_t creation, size_t index, GError **error) {
  g_auto(Mapping) mapping = {get_name(H5Pget_virtual_filename, creation, index),
                             get_name(H5Pget_virtual_dsetname, creation, index),
                             H5Pget_virtual_srcspace(creation, index)};
  g_auto(GfHid) space = H5Pget_virtual_vspace(creation, index);
  if (H5Sget_select_type(space) == H5S_SEL_NONE)
    return TRUE;
  g_autofree GfHdf5Selection *frames = gf_hdf5_selection_new(space, &survey->stack->grid);
  if (!frames || mapping.source_space < 0)
    return gf_hdf5_fail(error);
  if (has_block_number(mapping.file) || has_block_number(mapping.dataset))
    add_numbered_sources(survey, &mapping, space);
  else
    add_source(survey, &mapping, 0, g_steal_pointer(&frames));
  return TRUE;
}

gboolean gf_hdf5_stack_map_sources(GfHdf5Catalog *catalog, GfHdf5Stack *stack, guint64 first,
                                   GError **error) {
  g_auto(GfHid) creation = H5Dget_create_plist(stack->dataset);
  g_autofree char *holder = gf_hdf5_file_name(stack->dataset);
  Survey survey = {catalog, stack, holder, first, .maps_whole_frames = TRUE};
  size_t mappings = 0;
  if (H5Pget_virtual_count(creation, &mappings) < 0)
    return gf_hdf5_fail(error);
  for (size_t i = 0; i < mappings; i++)
    if (!add_mapping(&survey, creation, i, error))
      return FALSE;
  if (!survey.maps_whole_frames)
    g_array_set_size(stack->parts, 0);
  guint64 frames = stack->grid.frames;
  if (!stack->obstacle)
    gf_hdf5_note_unwritten(catalog, stack, frames - MIN(survey.mapped_frames, frames), frames,
                           "frames");
  return TRUE;
}
