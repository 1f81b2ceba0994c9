/* BMP, through Leptonica. It takes no compression, so a file is as large as its picture. */
#include "plugins/sciio/files/picture/picture.h"

#include "core/host-memory.h"

#include <allheaders.h>
#include <sys/stat.h>

/* The file, and its pixels at 4 bytes each. */
#define MEMORY_FOR_FILE 3

/* Leptonica has one handler of messages for the whole process. */
static GMutex mutex;
static char complaint[256];

static void keep_complaint(const char *text) {
  const char *after_function = strstr(text, ": ");
  g_strlcpy(complaint, after_function ? after_function + 2 : text, sizeof complaint);
  g_strchomp(complaint);
}

static PIX *read_pixels(FILE *file, GError **error) {
  struct stat status;
  if (fstat(fileno(file), &status) == 0 &&
      !gf_host_memory_check(MEMORY_FOR_FILE * (gsize)status.st_size, error))
    return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
  keep_complaint("no cause is given");
  leptSetStderrHandler(keep_complaint);
  PIX *pix = pixReadStreamBmp(file);
  leptSetStderrHandler(NULL);
  if (!pix)
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
                "The BMP is truncated or damaged, or of a kind that Leptonica does not read (%s). "
                "Copy it again, or save it uncompressed or as PNG",
                complaint);
  return pix;
}

static void take_palette(GfPicture *picture, PIX *pix) {
  PIXCMAP *map = pixGetDepth(pix) <= 8 ? pixGetColormap(pix) : NULL;
  picture->palette_size = map ? MIN(pixcmapGetCount(map), GF_PALETTE_SIZE) : 0;
  for (int i = 0; i < picture->palette_size; i++) {
    int red = 0, green = 0, blue = 0;
    pixcmapGetColor(map, i, &red, &green, &blue);
    memcpy(picture->palette[i], (guint8[]){red, green, blue}, 3);
  }
  /* Leptonica replaces a palette of black and white by its own rule, that 1 is black. */
  if (!map && pixGetDepth(pix) == 1) {
    picture->palette_size = 2;
    memset(picture->palette[0], G_MAXUINT8, 3);
  }
}

static void copy_row(PIX *pix, int y, guint8 *row) {
  int depth = pixGetDepth(pix), width = pixGetWidth(pix);
  for (gsize x = 0; x < (gsize)width; x++) {
    l_uint32 value = 0;
    pixGetPixel(pix, (int)x, y, &value);
    if (depth == 32)
      memcpy(row + 3 * x,
             (guint8[]){value >> L_RED_SHIFT, value >> L_GREEN_SHIFT, value >> L_BLUE_SHIFT}, 3);
    else if (depth == 16) /* Leptonica takes the file's first byte for the high one. */
      ((guint16 *)row)[x] = GUINT16_SWAP_LE_BE((guint16)value);
    else
      row[x] = (guint8)value;
  }
}

static gboolean read_rows(GfPicture *picture, PIX *pix, GError **error) {
  if (!gf_picture_make_rows(picture, 1, error))
    return FALSE;
  for (int y = 0; y < picture->info.height; y++) {
    copy_row(pix, y, picture->rows);
    if (!gf_picture_put_row(picture, y, picture->rows, error))
      return FALSE;
  }
  return TRUE;
}

gboolean gf_decode_bmp(GfPicture *picture, GError **error) {
  PIX *pix = read_pixels(picture->file, error);
  if (!pix)
    return FALSE;
  take_palette(picture, pix);
  int depth = pixGetDepth(pix);
  gboolean ok = gf_picture_describe(picture, pixGetWidth(pix), pixGetHeight(pix),
                                    depth == 16 ? 2 : 1, depth == 32 ? 3 : 1, error) &&
                (!picture->frame || read_rows(picture, pix, error));
  pixDestroy(&pix);
  return ok;
}
