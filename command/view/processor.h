/* A line of elements with no source and no sink, which works on the caller's thread. It outlives
 * its errors: it takes back the changes that led to one, and starts the failed element afresh. */
#pragma once

#include "core/error.h"

#include <gst/gst.h>

typedef struct Processor Processor;

/* Gets the elements' warnings and element messages, during processor_run. */
typedef void (*ProcessorListener)(GstMessage *message, gpointer data);

/* Links `elements`, which are in no bin yet, in their order. */
Processor *processor_new(const GPtrArray *elements, GError **error);
/* For a line of the view's own, whose elements compute where `model` does. */
Processor *processor_new_beside(GstElement *model, const char *line, GError **error);
void processor_listen(Processor *self, ProcessorListener listener, gpointer data);
void processor_free(Processor *self);

/* From the input on. The processor keeps them, and the list never changes. */
const GPtrArray *processor_elements(const Processor *self);
/* The last that the factory of that name made, or NULL. */
GstElement *processor_find(const Processor *self, const char *factory_name);

/* Sets a property on trial: it goes back if a run fails before a frame has reached the last
 * element. */
void processor_change(Processor *self, GstElement *element, const char *name, const GValue *value);
/* Whether there are such changes, so that a run that fails is worth repeating. */
gboolean processor_has_changes_on_trial(const Processor *self);
/* Has an element, or with NULL each of them, forget all its frames before the next run. */
void processor_restart(Processor *self, GstElement *element);
/* The same for what a seek forgets, which costs less. */
void processor_flush(Processor *self);

gboolean processor_run(Processor *self, GstSample *input, GError **error);
/* The newest since the last call, or NULL. */
GstSample *processor_take_output(Processor *self);
/* The same of what went into the last element. */
GstSample *processor_take_last_input(Processor *self);
/* Runs a processor that has an output for each input, and returns that. */
GstSample *processor_convert(Processor *self, GstSample *input, GError **error);
