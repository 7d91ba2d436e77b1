"""Questions from templates over the videos' captions, objects, attributes and events."""

from multivideo_bench.construct.templates import attributes, captions, dialogues, events, objects

TEMPLATES = {
    "retrieval": captions.retrieval,
    "recognition": objects.recognition,
    "extremes": objects.extremes,
    "totals": objects.totals,
    "swaps": attributes.swaps,
    "odd one out": attributes.odd_one_out,
    "in context": attributes.in_context,
    "temporal": events.temporal,
    "video dialogues": dialogues.about_videos,
    "event dialogues": dialogues.about_events,
}
