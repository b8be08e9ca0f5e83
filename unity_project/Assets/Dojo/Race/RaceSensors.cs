using System;
using System.Collections.Generic;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace Dojo
{
    /// <summary>Gives the agent its Car sensor, and the Track sensor, the Camera sensor or both.</summary>
    [RequireComponent(typeof(RaceAgent))]
    public sealed class RaceSensors : SensorComponent
    {
        public enum Sight { TrueFeatures, Camera, CameraWithLabels }

        [SerializeField, Tooltip("Labels are the true features at the moment of the picture, for pretraining an encoder.")]
        Sight sight;

        /// <summary>The picture that the agent saw last, or null if it has no camera.</summary>
        public Picture Picture { get; private set; }

        public override ISensor[] CreateSensors()
        {
            var rules = GetComponent<RaceAgent>().Rules;
            ISensor Track(Func<CarPose> pose) => new FeatureSensor("Track", RaceFeatures.TrackCount, () => RaceFeatures.OfTrack(pose()));

            var car = new FeatureSensor("Car", RaceFeatures.CarCount, () => RaceFeatures.OfCar(rules.Car, rules.TouchedWall));
            if (sight == Sight.TrueFeatures) return new[] { car, Track(() => rules.Car.Pose) };
            // The Inspector calls this too, even during play, and must not swap the picture that is in use.
            Picture ??= FrontCamera.NewPicture();
            var front = new PictureSensor("Camera", Picture, picture => FrontCamera.Shoot(rules.LatePose, picture));
            return sight == Sight.Camera ? new ISensor[] { front, car } : new[] { front, car, Track(() => rules.LatePose) };
        }

        sealed class FeatureSensor : ISensor
        {
            readonly string name;
            readonly int size;
            readonly Func<IEnumerable<double>> measure;

            public FeatureSensor(string name, int size, Func<IEnumerable<double>> measure) =>
                (this.name, this.size, this.measure) = (name, size, measure);

            public string GetName() => name;

            public ObservationSpec GetObservationSpec() => ObservationSpec.Vector(size);

            public CompressionSpec GetCompressionSpec() => CompressionSpec.Default();

            public byte[] GetCompressedObservation() => null;

            public int Write(ObservationWriter writer)
            {
                var count = 0;
                foreach (var feature in measure()) writer[count++] = (float)feature;
                return count;
            }

            public void Update() { }

            public void Reset() { }
        }
    }
}
