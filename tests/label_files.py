"""Small label files in each tool's layout, and match tables."""

import json

import pandas as pd

TABLE = "recording,label,start_s,end_s\ntake1,walk,1.0,2.5\ntake1,wave,3.2,4.0\n"
AUDACITY = "1.000000\t2.500000\twalk\n\\\t100.0\t200.0\n2.8\t2.8\tbeep\n3.200000\t4.000000\twave\n"
ELAN_TEXT = (
    "body\t\t00:00:01.000\t1.0\t00:00:02.500\t2.5\t00:00:01.500\t1.5\twalk\n"
    "body\t\t00:00:03.200\t3.2\t00:00:04.000\t4.0\t00:00:00.800\t0.8\twave\n"
)
ELAN_COLUMNS = (
    '"#file:///videos/take1.mp4 -- offset: 0, duration: 00:00:10.000, ms per sample: 40.0"\n\n'
    "Begin Time - msec\tEnd Time - msec\tDuration - msec\tlegs\tarms\n"
    "1000\t2500\t1500\twalk\t\n3200\t4000\t800\t\twave\n"
)
BORIS_AGGREGATED = (
    "Observation id,Source,Time offset (s),Media duration (s),FPS (frame/s),Subject,Behavior,"
    "Modifier #1,Behavior type,Start (s),Stop (s),Duration (s),Media file name\n"
    "first,player #1:/v/take1.mp4,10,9.0,25.000,No focal subject,walk,,STATE,11.000,12.500,1.5,x\n"
    "first,player #1:/v/take1.mp4,10,9.0,25.000,No focal subject,beep,,POINT,12.800,12.800,NA,x\n"
    "first,player #1:/v/take1.mp4,10,9.0,25.000,No focal subject,wave,,STATE,13.200,14.000,0.8,x\n"
)
BORIS_TABULAR = (
    "Observation id\tSource\tSubject\tBehavior\tBehavior type\tTime\tMedia file name\n"
    "first\tplayer #1:take1.mp4\t\twalk\tSTART\t1.000\ttake1.mp4\n"
    "first\tplayer #1:take1.mp4\t\twalk\tSTOP\t2.500\ttake1.mp4\n"
    "first\tplayer #1:take1.mp4\t\tbeep\tPOINT\t2.800\ttake1.mp4\n"
    "first\tplayer #1:take1.mp4\t\twave\tSTART\t3.200\ttake1.mp4\n"
    "first\tplayer #1:take1.mp4\t\twave\tSTOP\t4.000\ttake1.mp4\n"
)
BORIS_OLD_TABULAR = (
    "Observation id,first,,,\n,,,,\nPlayer #1,take1.mp4,,,\nTime offset (s),0.5,,,\n,,,,\n"
    "Time,Media file path,Subject,Behavior,Status\n"
    "1.500,take1.mp4,,walk,START\n3.000,take1.mp4,,walk,STOP\n"
    "3.700,take1.mp4,,wave,START\n4.500,take1.mp4,,wave,STOP\n"
)


def eaf(tiers, media=("take1.mp4",), origin=0):
    """`tiers` maps (id, participant) to (start ms, end ms, text); a named time is unaligned."""
    slots, body, count = {}, "", 0
    for (name, participant), annotations in tiers.items():
        body += f'<TIER TIER_ID="{name}" PARTICIPANT="{participant}" LINGUISTIC_TYPE_REF="t">'
        for start, end, value in annotations:
            count += 1
            slots |= {t: f'TIME_VALUE="{t}"' if isinstance(t, int) else "" for t in (start, end)}
            body += (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{count}" '
                f'TIME_SLOT_REF1="s{start}" TIME_SLOT_REF2="s{end}"><ANNOTATION_VALUE>{value}'
                "</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>\n"
            )
        body += "</TIER>\n"
    links = "".join(
        f'<MEDIA_DESCRIPTOR MEDIA_URL="file:///v/{name}" TIME_ORIGIN="{origin}"/>' for name in media
    )
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="s{t}" {value}/>\n' for t, value in slots.items())
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT FORMAT="3.0">'
        f'<HEADER TIME_UNITS="milliseconds">{links}</HEADER><TIME_ORDER>{order}</TIME_ORDER>'
        f"{body}</ANNOTATION_DOCUMENT>"
    )


def boris(observations):
    """`observations` maps an id to its media lengths by name, and (time, subject, code) events."""
    kinds = {"walk": "State event", "wave": "State event", "beep": "Point event"}
    return json.dumps(
        {
            "project_format_version": "7.0",
            "behaviors_conf": {code: {"code": code, "type": kind} for code, kind in kinds.items()},
            "observations": {
                title: {
                    "file": {"1": list(media), "2": []},
                    "media_info": {"length": media},
                    "time offset": 0.0,
                    "events": [[*event, "", ""] for event in events],
                }
                for title, (media, events) in observations.items()
            },
        },
        indent=1,
    )


EVENTS = [(1, "", "walk"), (2.5, "", "walk"), (2.8, "", "beep"), (3.2, "", "wave"), (4, "", "wave")]

# Each holds the same two intervals of take1.
SAME_LABELS = {
    "table.csv": TABLE,
    "take1.txt": AUDACITY,
    "coded.eaf": eaf(
        {("legs", ""): [(800, 2300, "walk")], ("wave", ""): [(3000, 3800, "")]}, origin=200
    ),
    "take1_elan.txt": ELAN_TEXT,
    "columns.txt": ELAN_COLUMNS,
    "study.boris": boris({"first": ({"take1.mp4": 9.0}, EVENTS)}),
    "aggregated.csv": BORIS_AGGREGATED,
    "tabular.tsv": BORIS_TABULAR,
    "old_tabular.csv": BORIS_OLD_TABULAR,
}


def match_table(*matches, fps=25.0):
    """Each match is a list of (recording, start, end) or (recording, start, end, label)."""
    rows = [(number, *row) for number, match in enumerate(matches, 1) for row in match]
    names = ["match", "recording", "start_frame", "end_frame", "label"]
    table = pd.DataFrame(rows, columns=names[: len(rows[0]) if rows else 4])
    return table.assign(
        start_s=table["start_frame"] / fps, end_s=table["end_frame"] / fps, score=1 / table["match"]
    )


def label_table(*rows):
    return pd.DataFrame(rows, columns=["recording", "start_frame", "end_frame", "label"])


def rows_of(table):
    return sorted(table[["recording", "start_frame", "end_frame", "label"]].itertuples(False, None))
