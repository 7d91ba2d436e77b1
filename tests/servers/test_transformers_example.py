"""examples/with_transformers.py. Run these with the Python of `.ci/servers DIR transformers`.

The processors of Gemma 3, LLaVA-OneVision and InternVL are transformers' own classes. Their checkpoints are
not used: each gets a small tokenizer, and a chat template that treats media as the published one does.
"""

import re
import runpy
import sys

import pytest

import multivideo_bench as mvb
from tests.support.asking import lines
from tests.support.colours import named
from tests.support.manual import CHECKOUT
from tests.support.real_servers import built

NEEDS = "needs {}: run it with the Python that `.ci/servers DIR transformers` installs"
pytest.importorskip("torchvision", reason=NEEDS.format("torchvision"))
transformers = pytest.importorskip("transformers", reason=NEEDS.format("transformers"))
tokenizers = pytest.importorskip("tokenizers")

SCRIPT = str(CHECKOUT / "examples/with_transformers.py")
encode = runpy.run_path(SCRIPT)["encode"]
SIZE = {"height": 28, "width": 28}
TEXT, IMAGE, VIDEO = "'text': part.text", "'image': '<image>'", "'video': '<video>'"


def template(*passes):
    """Each pass goes through a message's parts once, and writes those that it has an entry for."""
    loop = "{%% for part in turn.content %%}{{ {%s}.get(part.type, '') }}{%% endfor %%}"
    return "{% for turn in messages %}" + "".join(loop % ", ".join(one) for one in passes) + "{% endfor %}"


def tokenizer(**special):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({byte: at for at, byte in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, extra_special_tokens=special)


def gemma(chat_template=None):
    return transformers.Gemma3Processor(
        transformers.Gemma3ImageProcessor(size=SIZE),
        tokenizer(boi_token="<image>", image_token="<patch>", eoi_token="</image>"),
        chat_template=chat_template or template([TEXT, IMAGE]),
        image_seq_length=1,
    )


def llava():
    return transformers.LlavaOnevisionProcessor(
        transformers.LlavaOnevisionImageProcessor(size=SIZE, image_grid_pinpoints=[[28, 28]]),
        tokenizer(image_token="<image>", video_token="<video>"),
        transformers.LlavaOnevisionVideoProcessor(size=SIZE),
        num_image_tokens=4,
        chat_template=template([IMAGE], [VIDEO], [TEXT]),
    )


def internvl():
    ends = {"start_image_token": "<img>", "end_image_token": "</img>"}
    return transformers.InternVLProcessor(
        transformers.GotOcr2ImageProcessor(size=SIZE, max_patches=1),
        tokenizer(context_image_token="<image>", video_token="<video>", **ends),
        transformers.InternVLVideoProcessor(size=SIZE),
        image_seq_length=1,
        chat_template=template([TEXT, IMAGE, VIDEO]),
    )


@pytest.fixture
def chat(folder):
    rows = {row["id"]: row for row in mvb.load("custom", folder)}
    return lambda id, **settings: mvb.messages(rows[id], data_dir=folder, format="transformers", **settings)


def outline(processor, input_ids):
    """The labels and the question in the prompt's order, with `#` for each run of visual tokens."""
    found = re.findall(r"<image>|<video>|\[Video \d]|Name", processor.decode(input_ids[0]))
    return re.sub(r"<\w+>( <\w+>)*", "#", " ".join(found))


def colours(pixels):
    """The strongest channel of each picture in a tensor."""
    return "".join("RGB"[at] for at in pixels.mean((-1, -2)).reshape(-1, 3).argmax(-1))


@pytest.mark.parametrize(
    ("make", "layout", "field"),
    [
        (gemma, "images", "pixel_values"),
        (llava, "images", "pixel_values"),
        (llava, "video", "pixel_values_videos"),
        (internvl, "images", "pixel_values"),
        (internvl, "video", "pixel_values"),
    ],
)
def test_every_frame_reaches_the_model_after_its_label(chat, make, layout, field):
    inputs = encode(processor := make(), chat("pair", layout=layout, num_frames=2))
    assert outline(processor, inputs["input_ids"]) == "[Video 1] # [Video 2] # Name"
    assert colours(inputs[field]) == "RRBB"


@pytest.mark.parametrize(
    ("make", "plainly"), [(gemma, "[Video 1] [Video 2] Name"), (llava, "# [Video 1] [Video 2] Name")]
)
def test_without_the_examples_care_videos_are_lost_or_moved_in_silence(chat, make, plainly):
    processor, messages = make(), chat("pair", num_frames=2)
    assert outline(processor, processor.apply_chat_template(messages, tokenize=True)) == plainly


@pytest.mark.parametrize(
    ("chat_template", "layout", "said"),
    [
        (None, "video", "takes no video.*--layout images"),
        (None, "file", "takes no video.*--layout images"),
        (
            template([TEXT, IMAGE, "'video': ''"]).replace("''}", "raise_exception('no')}"),
            "video",
            "no video",
        ),
        (template([TEXT]), "images", "drops images"),
    ],
)
def test_a_model_that_would_answer_blind_stops_the_script(chat, chat_template, layout, said):
    with pytest.raises(SystemExit, match=said):
        encode(gemma(chat_template), chat("uneven", layout=layout))


@pytest.mark.parametrize("make", [llava, internvl])
def test_unequal_frame_counts_stop_the_script_with_remedies_that_work(chat, make):
    with pytest.raises(SystemExit, match=r"have \[2, 4]; pass --layout images, or --num-frames 2"):
        encode(make(), chat("uneven", num_frames=4))
    for remedy in ({"layout": "images", "num_frames": 4}, {"num_frames": 2}):
        inputs = encode(processor := make(), chat("uneven", **remedy))
        assert outline(processor, inputs["input_ids"]) == "[Video 1] # [Video 2] # Name"


def run_script(monkeypatch, folder, out, *flags):
    given = ["custom", out, "--data-dir", folder, "--num-frames", 2, *flags]
    monkeypatch.setattr(sys, "argv", ["", *map(str, given)])
    runpy.run_path(SCRIPT, run_name="__main__")
    header, *rows = lines(out)
    return header["run"]["settings"], {row["id"]: row for row in rows}


@pytest.mark.parametrize(("flags", "layout"), [([], "video"), (["--layout", "images"], None)])
def test_smolvlm_names_the_colours(folder, tmp_path, monkeypatch, flags, layout):
    flags = [*flags, "--checkpoint", built() / "model", "--ids", "red", "talk"]
    settings, rows = run_script(monkeypatch, folder, tmp_path / "out.jsonl", *flags)
    assert settings.get("layout") == layout
    assert [named(rows[id]["response"]) for id in ("red", "talk/1", "talk/2")] == [
        ["red"],
        ["green"],
        ["green"],
    ]


def test_gemma_is_sent_images_without_being_asked(folder, tmp_path, monkeypatch):
    processor, small = gemma(), {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.Gemma3Config(
        text_config=small | {"vocab_size": 260, "head_dim": 4},
        vision_config=small | {"image_size": 28, "patch_size": 14, "num_attention_heads": 1},
        mm_tokens_per_image=1,
        image_token_index=processor.tokenizer.image_token_id,
    )
    for part in (processor, transformers.Gemma3ForConditionalGeneration(config)):
        part.save_pretrained(tmp_path / "gemma")
    flags = ["--checkpoint", tmp_path / "gemma", "--ids", "pair"]
    settings, rows = run_script(monkeypatch, folder, tmp_path / "out.jsonl", *flags)
    assert "layout" not in settings
    assert "response" in rows["pair"]
