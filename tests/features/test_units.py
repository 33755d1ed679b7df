import pytest

from cedtool.features.units import guess_units


@pytest.mark.parametrize(
    "groups",
    [
        ["acc1_x acc3_z", "gyro1_x gyro3_y"],
        ["joint01_x joint01_y joint14_z"],
        ["x y z"],
        ["x1 y1 x2 y2"],
        ["nose_x nose_y wrist_x wrist_y", "nose_likelihood wrist_likelihood"],
        ["noseX noseY leftWristX leftWristY"],
        ["ax ay az", "gx gy gz", "mx my mz"],
        ["AccX AccY wristAccelX wristAccelY", "GyrX GyrY"],
        ["tBodyAcc-X tBodyAcc-Y", "tBodyGyro-X tBodyGyro-Y"],
        ["hip_x hip_y", "hip_angle knee_angle roll yaw"],
        ["a(mm) b[MM]", "c(deg)", "d(%)"],
        ["emg1 emg2", "heart_rate", "temperature"],
        ["left_pupil right_pupil", "ch1 ch2"],
        ["x y", "magnitude", "accuracy"],
    ],
)
def test_groups(groups):
    names = " ".join(groups).split()
    for spelled in (names, [name.upper() for name in names]):
        units = dict(zip(names, guess_units(spelled), strict=True))
        found = [{units[name] for name in group.split()} for group in groups]
        assert all(len(one) == 1 and "" not in one for one in found)
        assert len(set.union(*found)) == len(groups)
    assert guess_units(names[::-1]) == guess_units(names)[::-1]


@pytest.mark.parametrize("names", ["column1 column2", "V1 V2", "X1 X2", "0 1", "feature_1 f2"])
def test_names_that_say_nothing(names):
    assert guess_units(names.split()) == ("", "")
