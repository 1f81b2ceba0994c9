/* PGM and PPM, through libnetpbm, which does not scale samples by their maxval. */
#include "plugins/sciio/files/picture/picture.h"

#include <netpbm/pam.h>
#include <setjmp.h>

/* libnetpbm has one handler of errors for the whole process, and ends it if there is none. */
static GMutex mutex;
static char complaint[256];

typedef struct {
  GfPicture *picture;
  struct pam header;
  tuple *tuples;
  GError **error;
} Decoding;

static void keep_complaint(const char *text) {
  g_strlcpy(complaint, text, sizeof complaint);
}

static void narrow_row(const Decoding *self) {
  const struct pam *header = &self->header;
  guint8 *row = self->picture->rows;
  gsize at = 0;
  for (int x = 0; x < header->width; x++)
    for (unsigned channel = 0; channel < header->depth; channel++, at++)
      if (header->bytes_per_sample == 1)
        row[at] = (guint8)self->tuples[x][channel];
      else
        ((guint16 *)row)[at] = (guint16)self->tuples[x][channel];
}

static gboolean another_follows(FILE *file) {
  int has_ended = FALSE;
  pm_nextimage(file, &has_ended);
  guint8 head[3];
  return !has_ended && gf_picture_kind(head, fread(head, 1, sizeof head, file)) == GF_PGM;
}

static gboolean read_rows(Decoding *self) {
  GfPicture *picture = self->picture;
  if (!gf_picture_make_rows(picture, 1, self->error))
    return FALSE;
  self->tuples = pnm_allocpamrow(&self->header);
  for (int y = 0; y < picture->info.height; y++) {
    pnm_readpamrow(&self->header, self->tuples);
    narrow_row(self);
    if (!gf_picture_put_row(picture, y, picture->rows, self->error))
      return FALSE;
  }
  return !another_follows(picture->file) || gf_picture_refuse_film(picture, self->error);
}

static gboolean decode(Decoding *self, jmp_buf *way_out) {
  if (setjmp(*way_out))
    return gf_picture_refuse_damage(self->picture, complaint, self->error);
  struct pam *header = &self->header;
  pnm_readpaminit(self->picture->file, header,
                  offsetof(struct pam, tuple_type) + sizeof header->tuple_type);
  return gf_picture_describe(self->picture, header->width, header->height,
                             (int)header->bytes_per_sample, (int)header->depth, self->error) &&
         (!self->picture->frame || read_rows(self));
}

gboolean gf_decode_pgm(GfPicture *picture, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
  Decoding self = {.picture = picture, .error = error};
  jmp_buf way_out, *earlier = NULL;
  pm_setjmpbufsave(&way_out, &earlier);
  pm_setusererrormsgfn(keep_complaint);
  gboolean ok = decode(&self, &way_out);
  pm_setusererrormsgfn(NULL);
  pm_setjmpbuf(earlier);
  if (self.tuples)
    pnm_freepamrow(self.tuples);
  return ok;
}
