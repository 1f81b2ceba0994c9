/* Reads TIFF and BigTIFF: a frame for each page but thumbnails and masks. */
#include "plugins/sciio/files/reader.h"
#include "plugins/sciio/files/tiff/decoder.h"
#include "plugins/sciio/files/tiff/signature.h"

typedef struct {
  GfReader reader;
  GfTiff handle;
  GfTiffDecoder decoder;
  GArray *directories;  /* each page's offset, since libtiff finds page n by walking from page 0 */
  guint64 stack_stride; /* not 0: all frames follow the first page's, so many bytes apart */
} TiffReader;

static gboolean is_thumbnail_or_mask(TIFF *tiff) {
  guint32 kind = 0;
  TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
  return (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
}

/* Describes the current page, and refuses one that is not like the frames before it. */
static gboolean describe_page(TiffReader *self, guint64 index, GfTiffPage *page, GError **error) {
  GfFrameInfo *info = &self->reader.info;
  if (!gf_tiff_page_describe(page, &self->handle, error) ||
      !gf_tiff_page_pick_channel(page, self->reader.request.channel, error))
    return FALSE;
  GfFrameInfo own = gf_frame_info(page->format, (int)page->width, (int)page->height);
  if (info->width == 0)
    *info = own;
  if (own.width == info->width && own.height == info->height && own.format == info->format)
    return TRUE;
  return gf_fail(error, GF_ERROR_INPUT,
                 "The pages differ: it is %dx%d %s, and those before it are %dx%d %s. "
                 "start=%" G_GUINT64_FORMAT " reads from there on",
                 own.width, own.height, gf_format_names[own.format], info->width, info->height,
                 gf_format_names[info->format], index);
}

/* Adds the current page, or sets the obstacle. Fails if the very first page wanted is of no use. */
static gboolean add_page(TiffReader *self, GError **error) {
  GfReader *reader = &self->reader;
  guint64 index = self->directories->len, offset = TIFFCurrentDirOffset(self->handle.tiff);
  g_autoptr(GError) refusal = NULL;
  GfTiffPage page;
  if (index < reader->request.first ||
      (describe_page(self, index, &page, &refusal) && gf_tiff_page_is_whole(&page, &self->handle)))
    g_array_append_val(self->directories, offset);
  else if (!refusal)
    reader->obstacle = g_strdup_printf(
        "The file is truncated: samples of page %" G_GUINT64_FORMAT " are missing", index);
  else if (index > reader->request.first)
    reader->obstacle = g_strdup_printf("Page %" G_GUINT64_FORMAT ": %s", index, refusal->message);
  else {
    g_propagate_error(error, g_steal_pointer(&refusal));
    return FALSE;
  }
  return TRUE;
}

static gboolean next_directory(TiffReader *self) {
  if (self->reader.obstacle || TIFFLastDirectory(self->handle.tiff))
    return FALSE;
  gf_tiff_forget(&self->handle);
  if (TIFFReadDirectory(self->handle.tiff))
    return TRUE;
  self->reader.obstacle = g_strdup_printf("The file is truncated or damaged at page %u (%s)",
                                          self->directories->len, gf_tiff_complaint(&self->handle));
  return FALSE;
}

/* The frames that the current page's description promises, if its writer is one that stores them
 * back to back: ImageJ ("images=N") or tifffile ("shape"). Else 0. */
static guint64 promised_frames(TIFF *tiff, const GfTiffPage *page) {
  const char *description = "", *software = "";
  TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
  TIFFGetField(tiff, TIFFTAG_SOFTWARE, &software);
  const char *at = strstr(description, "\nimages=");
  if (at && g_str_has_prefix(description, "ImageJ="))
    return g_ascii_strtoull(at + strlen("\nimages="), NULL, 10);

  at = strstr(description, "\"shape\": [");
  if (!at || !g_str_has_prefix(software, "tifffile"))
    return 0;
  guint64 samples = 1;
  for (at = strchr(at, '['); *at == '[' || *at == ',';)
    if (!g_uint64_checked_mul(&samples, samples, g_ascii_strtoull(at + 1, (char **)&at, 10)))
      return 0;
  return samples / ((guint64)page->width * page->height * page->channels);
}

/* Frames that lie back to back, from the first page's on. */
typedef struct {
  guint64 directory, offset, stride, frames;
} Stack;

static Stack find_stack(TiffReader *self) {
  TIFF *tiff = self->handle.tiff;
  GfTiffPage page;
  if (is_thumbnail_or_mask(tiff) || !gf_tiff_page_describe(&page, &self->handle, NULL))
    return (Stack){0};
  guint64 stride = gf_tiff_page_contiguous_bytes(&page, &self->handle);
  return (Stack){.directory = TIFFCurrentDirOffset(tiff),
                 .offset = TIFFGetStrileOffset(tiff, 0),
                 .stride = stride,
                 .frames = stride > 0 ? promised_frames(tiff, &page) : 0};
}

static gboolean go_to_page(TiffReader *self, guint64 directory, guint64 index, GfTiffPage *page,
                           GError **error) {
  gf_tiff_forget(&self->handle);
  if (!TIFFSetSubDirectory(self->handle.tiff, directory))
    return gf_fail(error, GF_ERROR_READ,
                   "The file has changed since it was opened (%s). Read it once its writer has "
                   "finished",
                   gf_tiff_complaint(&self->handle));
  return describe_page(self, index, page, error);
}

/* ImageJ gives a stack over 4 GiB one directory. And where the other directories follow the
 * samples, a truncated file has lost them all. */
static gboolean use_stack(TiffReader *self, const Stack *stack, GError **error) {
  guint64 size = self->reader.file.size;
  self->stack_stride = stack->stride;
  gf_reader_set_whole_frames(&self->reader, (size - MIN(stack->offset, size)) / stack->stride,
                             stack->frames);
  GfTiffPage page;
  return go_to_page(self, stack->directory, 0, &page, error);
}

static gboolean open_tiff(GfReader *reader, GError **error) {
  TiffReader *self = (TiffReader *)reader;
  self->directories = g_array_new(FALSE, FALSE, sizeof(guint64));
  self->decoder = (GfTiffDecoder){.handle = &self->handle};
  if (!gf_tiff_open(&self->handle, &reader->file, error))
    return FALSE;

  Stack stack = find_stack(self);
  guint64 pages = 0;
  do {
    if (is_thumbnail_or_mask(self->handle.tiff))
      continue;
    /* Whatever a description says, a second page elsewhere shows that there is no such stack. */
    if (++pages == 2 && TIFFGetStrileOffset(self->handle.tiff, 0) != stack.offset + stack.stride)
      stack.frames = 0;
    if (!add_page(self, error))
      return FALSE;
  } while (next_directory(self));

  if (pages == 0 && !reader->obstacle)
    return gf_fail(error, GF_ERROR_INPUT,
                   "Every page is marked as a thumbnail or a mask (NewSubfileType). Save the "
                   "full images as a plain TIFF");
  reader->end = self->directories->len;
  return stack.frames <= MAX(reader->end, 1) || use_stack(self, &stack, error);
}

static gboolean read_tiff(GfReader *reader, guint64 index, guint8 *frame, GError **error) {
  TiffReader *self = (TiffReader *)reader;
  GfTiffPage page;
  return (self->stack_stride > 0
              ? describe_page(self, index, &page, error)
              : go_to_page(self, g_array_index(self->directories, guint64, index), index, &page,
                           error)) &&
         gf_tiff_decode(&self->decoder, &page, index * self->stack_stride, frame, error);
}

static void close_tiff(GfReader *reader) {
  TiffReader *self = (TiffReader *)reader;
  gf_tiff_decoder_clear(&self->decoder);
  gf_tiff_close(&self->handle);
  g_array_unref(self->directories);
}

const GfReaderFormat gf_tiff_reader_format = {.reader_size = sizeof(TiffReader),
                                              .recognises = gf_has_tiff_signature,
                                              .open = open_tiff,
                                              .read = read_tiff,
                                              .close = close_tiff};
