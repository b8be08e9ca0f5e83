using Unity.MLAgents.Sensors;
using UnityEngine;

namespace Dojo
{
    /// <summary>The last four preprocessed screens, oldest first.</summary>
    [RequireComponent(typeof(ArcadeAgent))]
    public sealed class ArcadeScreenSensor : SensorComponent
    {
        const int Stack = 4;

        public override ISensor[] CreateSensors()
        {
            var rules = GetComponent<ArcadeAgent>().Rules;
            var screen = new ArcadeScreen();
            var sensor = new PictureSensor("Screen", ArcadeScreen.NewPicture(1), grey => screen.Preprocess(rules, grey));
            return new ISensor[] { new StackingSensor(sensor, Stack) };
        }
    }
}
