using System;
using System.IO;
using System.Linq;
using Dojo;

/// <summary>
/// ReplayRules GAME ACTIONS RECORDS: plays the engine-free rules alone, which is far quicker than sending
/// pictures through a scene. ACTIONS has a line for each agent. The records' layouts are in test_rules_parity.py.
/// </summary>
static class ReplayRules
{
    static void Main(string[] arguments)
    {
        using var records = new BinaryWriter(File.Create(arguments[2]));
        var agent = 0;
        foreach (var line in File.ReadLines(arguments[1]))
        {
            var actions = line.Split(' ').Select(float.Parse).ToArray();
            if (arguments[0] == "arcade") PlayArcade(new SharedRandom(agent), actions, records);
            else PlayRace(new SharedRandom(agent), Circuit.All[new[] { 0, 1, 2, Circuit.Count - 1 }[agent % 4]], actions, records);
            agent++;
        }
    }

    static void PlayArcade(Random dice, float[] moves, BinaryWriter records)
    {
        var (rules, screen, grey) = (new ArcadeRules(), new ArcadeScreen(), ArcadeScreen.NewPicture(1));
        rules.Seed(dice);
        rules.Restart();
        foreach (var move in moves)
        {
            var score = rules.Score;
            for (var frame = 0; frame < 4; frame++) rules.Advance((PaddleMove)move);
            screen.Preprocess(rules, grey);
            Write(grey, records);
            records.Write(rules.Score - score);
            records.Write(rules.Over || rules.OutOfTime);
            if (rules.Over || rules.OutOfTime) rules.Restart();
        }
    }

    static void PlayRace(Random dice, Circuit circuit, float[] controls, BinaryWriter records)
    {
        var (rules, picture) = (new RaceRules(), FrontCamera.NewPicture());
        rules.Restart(dice, circuit, RaceRules.DefaultWallPenalty);
        foreach (var pair in controls.Chunk(2))
        {
            for (var tick = 0; tick < 5; tick++) rules.Tick(pair[0], pair[1]);
            records.Write(rules.Judge());
            FrontCamera.Shoot(rules.LatePose, picture);
            Write(picture, records);
            foreach (var feature in RaceFeatures.OfCar(rules.Car, rules.TouchedWall).Concat(RaceFeatures.OfTrack(rules.LatePose)))
                records.Write(feature);
        }
    }

    static void Write(Picture picture, BinaryWriter records)
    {
        var (bytes, next) = (new byte[picture.Channels * picture.Rows * picture.Columns], 0);
        for (var channel = 0; channel < picture.Channels; channel++)
            for (var row = 0; row < picture.Rows; row++)
                for (var column = 0; column < picture.Columns; column++)
                    bytes[next++] = picture[channel, row, column];
        records.Write(bytes);
    }
}
