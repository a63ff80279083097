#include "cascade/link/line.h"

#include <stdlib.h>
#include <string.h>

static void send_due(weir_line *self)
{
    weir_frame frame;
    while (self->outlet ? weir_outlet_next(self->outlet, &frame)
                        : weir_inlet_next(self->inlet, &frame))
        weir_channel_send(self->channel, &frame);
}

static void disconnect(weir_line *self)
{
    self->greeted = false;
    if (self->outlet)
        weir_outlet_disconnect(self->outlet);
    else
        weir_inlet_disconnect(self->inlet);
}

static void connected(void *context, weir_channel *channel)
{
    weir_line *self = context;
    WEIR_ASSERT(channel == self->channel);
    if (self->outlet)
        weir_outlet_connect(self->outlet);
    else
        weir_inlet_connect(self->inlet);
    send_due(self);
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    weir_line *self = context;
    bool ok = self->outlet ? weir_outlet_receive(self->outlet, frame, err)
                           : weir_inlet_receive(self->inlet, frame, err);
    self->greeted |= ok;
    return ok;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel;
    weir_line *self = context;
    disconnect(self);
    self->trouble = memcpy(weir_realloc(self->trouble, sizeof *why), why, sizeof *why);
    if (self->address)
        self->failed = final;
    else
        weir_channel_close(&self->channel); /* anyone may have dialled, so it is not our failure */
}

static const weir_channel_handler handler = {connected, received, lost};

void weir_line_close(weir_line *self)
{
    weir_channel_close(&self->channel);
    weir_outlet_destroy(&self->outlet);
    weir_inlet_destroy(&self->inlet);
    free(self->address);
    free(self->trouble);
    *self = (weir_line){0};
}

bool weir_line_dial(weir_line *self, weir_transport *transport, const char *address,
                    weir_error *err)
{
    if (address && self->address && strcmp(address, self->address) == 0)
        return true;
    weir_channel_close(&self->channel);
    disconnect(self);
    free(self->address);
    self->channel = address ? weir_transport_dial(transport, address, &handler, self, err) : NULL;
    self->address = self->channel ? weir_strdup(address) : NULL;
    return !address || self->channel;
}

bool weir_line_accept(weir_line *self, weir_channel *channel, const weir_greeting *greeting)
{
    weir_error why;
    if (!received(self, channel, &(weir_frame){WEIR_FRAME_GREETING, .greeting = *greeting}, &why)) {
        weir_channel_refuse(&channel, &why, false);
        return false;
    }
    weir_channel_close(&self->channel);
    self->channel = channel;
    weir_channel_handle(channel, &handler, self);
    send_due(self);
    return true;
}

bool weir_line_send(weir_line *self, weir_error *err)
{
    if (self->failed) {
        *err = *self->trouble;
        return false;
    }
    send_due(self);
    return true;
}
